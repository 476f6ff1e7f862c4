"""The browser view: a node that uses only the public topics and services."""
