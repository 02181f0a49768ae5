"""`foldin evaluate` and `foldin tune`: measuring models without publishing them."""
