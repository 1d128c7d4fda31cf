"""The model of the plasma, and the controllers.

scales      from the files' units to the networks', with profiles as principal components
logs        random stretches of shots, in those units
fitting     the Lightning module that all the networks share
dynamics    the recurrent probabilistic ensemble
converter   from offline profiles to what real-time diagnostics would show
observer    the latent context, from real-time signals alone
task        the target, and the actuators' limits
actor       the policy's network
training    rollouts in the ensemble, and imitation
runtime     one control step, in NumPy
controller  a trained policy as that step, stored and exported
pi          the classical baseline
"""
