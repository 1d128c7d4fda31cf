"""Each of the paper's `findings` as a figure with its permutation null, and the `results` that judge them."""
