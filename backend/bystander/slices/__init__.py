"""FACTS: amplify the shortcuts, cluster each class, and name what is found."""
