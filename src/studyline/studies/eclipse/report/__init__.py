"""The report. In reading order:

page      its sections
findings  the results, put in order for them
figures   the charts
overlays  poses drawn on their images
"""
