"""From predictions to something a colleague can judge: intervals, claims, figures and the report."""
