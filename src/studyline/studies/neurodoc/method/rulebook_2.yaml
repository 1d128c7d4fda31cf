# Version 2 adds each task's split, metric and design, and holds the executed tasks against them and the signal.
version: 2
upgrade:
  - {field: split, value: {by: subject, folds: 5}}
  - {field: metric, value: balanced_accuracy, when: {type: classification}}
  - {field: metric, value: r2, when: {type: regression}}
rules:
  - id: task.split
    target: task
    check: allowed
    given: {field: split.by, values: [subject, session, run, time_block]}
    says: A task says what is held out.
  - id: task.metric
    target: task
    check: metric
    given:
      metrics:
        classification: [balanced_accuracy, accuracy, auroc, kappa]
        regression: [r2, mae, rmse]
    says: A task has a metric that suits its type.
  - id: task.design
    target: task
    check: design
    given: {groups: [recording, session, subject, dataset]}
    says: A design gives `per`, and either `trials` or `shares`, with a number for each class.
  - id: task.frequencies
    target: task
    check: frequencies
    says: A recording holds only frequencies under half its sampling rate.
  - id: task.design_stated
    target: task
    severity: warning
    check: design_stated
    says: Without a design, nothing can tell whether the class counts are right.

  - id: scan.repeats
    target: scan
    check: repeats
    says: A repeated signal could lie on both sides of a split. List all copies but one under the kernel's `exclude`.
  - id: scan.layouts
    target: scan
    severity: warning
    check: layouts
    says: Tasks use the common channels, at one rate. See whether those files' headers are right.
  - id: scan.wiring
    target: scan
    severity: warning
    check: wiring
    given: {typical: 0.5, least: 0.2}
    says: The channels' names may be in the wrong order, or the signal mostly noise.
  - id: scan.subjects
    target: scan
    severity: unfinished
    check: subjects
    says: A model could be tested on the people that it was trained on. Capture {subject} in the kernel's `files`.
  - id: scan.roster
    target: scan
    severity: warning
    check: roster
    says: Every subject should have a row in the participants table.
  - id: scan.roster_agrees
    target: scan
    check: roster_agrees
    says: A subject has one set of facts. If numbers start again in each group, give the table a column of whole names.
  - id: scan.groups
    target: scan
    severity: warning
    check: groups
    given: {most: 0.15}
    says: If both say the same thing, a file is misplaced or a row of the table is wrong.
  - id: scan.spellings
    target: scan
    severity: warning
    check: spellings
    given: {most_values: 12}
    says: Correct it, or list both spellings in one class.
  - id: scan.ages
    target: scan
    severity: warning
    check: plausible
    given: {fact: subject_age, low: 0, high: 120}
    says: It may be a code for a missing value, or in another unit than years.

  - id: windows.design
    target: windows
    check: design
    says: Triggers or files may be lost, doubled or given the wrong class.
  - id: windows.collisions
    target: windows
    check: collisions
    says: No stretch of signal belongs to two target events.
  - id: windows.losses
    target: windows
    severity: warning
    check: losses
    given: {most: 0.1}
    says: See whether the window's times suit the trials, and whether the events' times are in seconds.
  - id: windows.idle
    target: windows
    severity: warning
    check: idle
    says: Their triggers may be lost. If they are of another paradigm, leave them out with the task's `where`.
  - id: windows.overreach
    target: windows
    severity: warning
    check: overreach
    given: {most_s: 1, most: 0.1}
    says: Those windows hold two classes. Lower `tmax`.
  - id: windows.labelled
    target: windows
    severity: warning
    check: labelled
    says: A value is missing, is not a number or belongs to no class.
  - id: windows.values
    target: windows
    severity: warning
    check: values
    says: See whether it is spelt as in the data.
  - id: windows.split
    target: windows
    check: split
    says: Each fold needs a unit to test on, and every class to train on.
  - id: windows.leakage
    target: windows
    check: leakage
    says: A model could recognise the person or the recording instead of the label. Split by what the label belongs to.
  - id: windows.frequencies
    target: windows
    check: frequencies
    given: {false_alarms: 0.01}
    says: A class must carry its stated frequency. Two codes may be swapped.
  - id: windows.recoded
    target: windows
    severity: warning
    check: recoded
    says: Unless the order was counterbalanced, their codes are swapped.
  - id: windows.contrast
    target: windows
    severity: warning
    check: contrast
    given: {usual: 0.3, opposed: -0.5}
    says: Their files or codes may be swapped. People also differ, so exclude nobody on this alone.
  - id: windows.equipment
    target: windows
    severity: warning
    check: equipment
    given: {most: 0.5}
    says: A model could learn the equipment or the site instead of the label.
  - id: windows.confound
    target: windows
    severity: warning
    check: confound
    says: Whatever else differs between recordings, such as drift or impedance, can pass for the class.
  - id: windows.order
    target: windows
    severity: warning
    check: order
    says: Time in the session, and so fatigue, can pass for the class.
