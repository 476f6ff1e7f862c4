"""Cars against shapes and other agents: contacts that are resolved by impulses."""
