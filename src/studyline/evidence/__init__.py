"""What makes a result defensible: splits, rules about data, intervals, claims and the report."""
