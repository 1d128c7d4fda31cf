"""Simulated images of a craft. In reading order:

craft     triangles with grey materials
built_in  an invented one, with Tango's outline
meshes    a user's own
flights   its poses
lighting  the four lightings, and random ones
shots     the plan: each pose under each condition
stage     the light that reaches the lens, by Mitsuba
sensor    from that light to an image
writing   the data set, in the layout of SPEED+
"""
