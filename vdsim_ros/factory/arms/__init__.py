"""Six-axis arms."""
