"""Private: intervals, statistics, tables and figures."""
