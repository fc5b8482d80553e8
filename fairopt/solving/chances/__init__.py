"""The best lottery over lists: chances first, then balanced lists near them. See search.py."""
