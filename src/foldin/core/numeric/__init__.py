"""Array types and the kernels that all layers share. Nothing here knows of users or items."""
