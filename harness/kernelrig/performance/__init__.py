"""How much a kernel costs, and where: `bench` and `profile`."""
