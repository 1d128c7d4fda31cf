"""The three planes of ECHO-2.

Learning
    policy          the model with its LoRA: sampling, log-probabilities and snapshots
    grpo            advantages and the clipped loss
    learner         the Lightning module, and a whole training
    supplies        where its rollouts come from: itself, or a pool of workers
    runs            a finished training's folder
    model           the adapter's folder, and using it
Rollouts
    rewards         GSM8K's rule, and a user's function
    rollouts        from a job to scored groups
    worker          what runs on a Dask worker
    fleet           starting or reaching those workers
    crew            those of one run: joining, dismissal and chains
    coordinator     who works, on what, and with which snapshot
    capacity        how many workers are enough, and which
Data
    buffer          the bound on staleness
    broadcast       checksummed chunks along chains
    record          what happened when
"""
