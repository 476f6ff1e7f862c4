"""A campaign's metrics, summary and report, and comparisons of vehicles."""
