"""The Jacobians and what is measured on them.

model           exact Jacobians of each block
spectra         one Jacobian's eigenvalues, non-normality, symmetry and Schur surgery
products        the Jacobians' running products, and their effective ranks
communities     the graph of the units' correlations
survey          all of that for every context, one layer at a time
"""
