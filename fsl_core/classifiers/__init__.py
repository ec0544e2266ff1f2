"""scikit-learn classifiers for a reader's own texts and drawings."""
