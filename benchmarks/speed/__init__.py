"""The speed of foldin beside its peers. Each part is a module, which states its method."""
