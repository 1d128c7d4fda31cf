"""The report: `page` puts together the sections on `learning` and on `operation`."""
