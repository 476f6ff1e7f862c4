"""The sim node and the bridges."""
