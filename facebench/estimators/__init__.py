"""What makes our methods and classifiers scikit-learn estimators, without its import in a run."""
