"""One family of likelihoods in each file. Every model but `auto` is a product of them."""
