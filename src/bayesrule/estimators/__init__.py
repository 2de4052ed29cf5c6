"""The scikit-learn estimators. Importing them imports scikit-learn, which takes a second."""
