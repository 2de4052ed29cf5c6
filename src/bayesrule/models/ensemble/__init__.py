"""The default model: many simple hypotheses, weighed by how well each predicts unseen rows."""
