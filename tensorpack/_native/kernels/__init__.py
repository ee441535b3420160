"""Every kernel, with its limits and costs, and the registry that chooses among them."""
