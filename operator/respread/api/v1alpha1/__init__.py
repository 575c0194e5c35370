"""respread.io/v1alpha1. It is released: add to it, and never rename, remove or narrow."""
