# Version 1 covers the fields, the evidence, the agreement of document and kernel, and the review states.
# Approvals are bound to a version's hash, so a released version never changes, apart from what its rules say.
# A rule is an error unless it states another severity. Its check is the function of that name in checks/<target>.py.
version: 1
rules:
  - id: document.readable
    target: document
    check: readable
    says: The document must have the keys and types of the task language.
  - id: header.rulebook
    target: document
    severity: unfinished
    check: runnable
    says: Run `studyline neurodoc upgrade PIPELINE`.
  - id: header.required
    target: document
    check: required
    given: {part: header, fields: [dataset, category, subjects, files, channels, sampling_rate]}
    says: The header names the corpus and gives its size.
  - id: header.source
    target: document
    severity: warning
    check: required
    given: {part: header, fields: [year, url]}
    says: A published corpus has a year and an address.
  - id: header.category
    target: document
    check: allowed
    given:
      field: header.category
      values: [Complex Applied, High-level Mental, Action/Output, Sensory/Response, Biological State, Others]
    says: The category must be one of the six.
  - id: document.sections
    target: document
    check: sections
    given: {titles: [Paradigm, File scan result, Tasks, Data quality notes, Kernel responsibilities]}
    says: There are exactly five sections, in their order.
  - id: document.paradigm
    target: document
    severity: unfinished
    check: matches
    given: {section: Paradigm, pattern: '\w', lacking: text}
    says: Describe what the subjects did.
  - id: document.notes
    target: document
    severity: warning
    check: matches
    given: {section: Data quality notes, pattern: '(?m)^\s*[-*+] +\S', lacking: bullet}
    says: List what is known of the data's quality, and where sources conflict.
  - id: document.info
    target: document
    check: lists_info
    given: {fields: [subject_age, subject_sex, device]}
    says: The scan result always says how complete these are. Run `studyline neurodoc amend`.
  - id: document.event_types
    target: document
    check: event_types
    given: {values: [event, admin]}
    says: An event belongs to the experiment, or else to its administration.
  - id: document.tasks
    target: document
    check: has_tasks
    says: Write one, or give the kernel the labels and run `studyline neurodoc amend`, which proposes some.
  - id: document.numbering
    target: document
    check: numbering
    says: Classical tasks come first, and each kind is numbered from 1.
  - id: document.task_names
    target: document
    check: task_names
    says: Each task has a name of its own, in lower-case letters, digits and _.
  - id: document.super_meta
    target: document
    check: super_meta
    says: "`super_meta_required` is true exactly when a task's level is super."
  - id: review.status
    target: document
    check: allowed
    given: {field: responsibilities.status, values: [wait_kernel_update, wait_manual_review]}
    says: A document can only wait. A person completes it, on `studyline review`.
  - id: review.blank
    target: document
    check: blank
    given: {field: header.manual_review}
    says: A review counts only if it is recorded on `studyline review`, where it is bound to hashes.
  - id: review.kernel_ready
    target: document
    severity: unfinished
    check: kernel_ready
    says: Mend the kernel, and then run `studyline neurodoc amend`.

  - id: task.type
    target: task
    check: allowed
    given: {field: type, values: [classification, regression]}
    says: A task has a type.
  - id: task.method
    target: task
    check: allowed
    given: {field: epochs.method, values: [event, long_event, segmentation]}
    says: A task says how its windows are cut.
  - id: task.parameters
    target: task
    check: parameters
    given:
      methods:
        event: [events, tmin, tmax]
        long_event: [events, tmin, tmax, overlap]
        segmentation: [length, overlap]
    says: Each method takes all its own parameters, and no others.
  - id: task.window
    target: task
    check: window
    given: {shortest_s: 0.05, longest_s: 600, most_overlap: 0.95}
    says: Times are in seconds, and overlap is a share of the window.
  - id: task.route
    target: task
    check: route
    given:
      routes:
        event: {types: [classification], methods: [event, long_event]}
        misc: {types: [regression], methods: [event, long_event, segmentation]}
        info: {types: [classification, regression], methods: [event, long_event, segmentation]}
    says: Labels come from events, from a misc channel or from a fact.
  - id: task.label_field
    target: task
    check: label_field
    says: The misc and info routes name a field of the scan result, and the event route names none.
  - id: task.where
    target: task
    check: where
    says: A task selects its recordings by facts of the scan result.
  - id: task.label_reading
    target: task
    check: label_reading
    says: A misc channel is read as its `mean` over the window, or at an event's `onset`.
  - id: task.classes
    target: task
    check: classes
    says: Classification has y from 0 to N-1, with N of 2 or more, and each value in one class. Regression has none.
  - id: task.class_events
    target: task
    check: class_events
    says: On the event route, the classes share out exactly the target events.
  - id: task.events_exist
    target: task
    check: events_exist
    says: Target events must be in the scan result.
  - id: task.events_not_admin
    target: task
    check: events_not_admin
    says: An administrative event is no target.
  - id: task.meanings
    target: task
    severity: unfinished
    check: meanings
    says: Say what each class and target event means.
  - id: task.level
    target: task
    check: level
    says: A task is super if it rests on anything that the kernel derives, and otherwise raw. `amend` writes it.
  - id: task.evidence
    target: task
    check: evidence
    says: A task is Classical only if a source used this corpus for this target. Cite it, or make the task Potential.
  - id: task.evidence_locatable
    target: task
    check: locatable
    says: Evidence gives its source, author and date.
  - id: task.placeholders
    target: task
    check: placeholders
    given: {pattern: '(?i)\b(TBD|TBC|TODO|N/A|FIXME)\b|\?\?'}
    says: A Classical task has no placeholders.

  - id: kernel.readable
    target: kernel
    check: readable
    says: The kernel must have the keys and types of the kernel language.
  - id: kernel.hash
    target: kernel
    check: recorded_hash
    says: The document describes another version of the kernel. Run `studyline neurodoc amend`.
  - id: kernel.evidence
    target: kernel
    severity: unfinished
    check: evidence
    given: {needing: [rename, unit, sampling_rate, montage, positions]}
    says: What the files do not say themselves needs `evidence`, with its source, author and date.
  - id: kernel.exclusions
    target: kernel
    check: exclusions
    says: Whatever is left out has its reason.
  - id: kernel.effects
    target: kernel
    check: effects
    given:
      modules: [subprocess, shutil, socket, ctypes, multiprocessing, urllib, requests, http]
      calls: [system, popen, spawnl, execv, unlink, rmdir, mkdir, makedirs, write, writelines, write_text, write_bytes,
              save, savez, savetxt, tofile, to_csv, to_parquet, write_csv, write_parquet, export, exec, eval]
    says: A kernel writes no files, and calls no shell or network.
  - id: kernel.alone
    target: kernel
    check: alone
    says: No hash would cover what kernel.py read from them. Put them in the corpus, beside `recording.file`.
  - id: kernel.trusted
    target: kernel
    check: trusted
    says: It can do whatever you can. Read it, and then run `studyline neurodoc trust PIPELINE DATASET`.

  - id: scan.executes
    target: scan
    check: executes
    says: The kernel must run on the corpus.
  - id: scan.kernel_id
    target: scan
    check: kernel_id
    says: Both halves of a kernel have one id.
  - id: scan.coverage
    target: scan
    check: coverage
    says: Every recording is matched by the kernel's `files`, or else listed under its `exclude`.
  - id: scan.exclusions
    target: scan
    severity: unfinished
    check: exclusions
    says: Nothing is left out by it. A pattern must match a whole path, as `pilot/**` does.
  - id: scan.files_readable
    target: scan
    check: files_readable
    says: Mend each file, or skip it by listing it under the kernel's `exclude`, with the reason.
  - id: scan.usable
    target: scan
    check: usable
    says: Settle it under the kernel's `read`, or list the file under `exclude`.
  - id: scan.quality
    target: scan
    severity: warning
    check: quality
    says: See whether it belongs in the quality notes.
  - id: scan.passes_through
    target: scan
    check: passes_through
    says: The files' own signal, events and channels pass through unchanged. Give derived ones new names.
  - id: scan.derivations
    target: scan
    check: derivations
    says: Each event that the kernel derives must occur.
  - id: scan.header
    target: scan
    check: header
    says: The header's numbers come from the scan. If the data is right, run `studyline neurodoc amend`.
  - id: scan.events
    target: scan
    check: table
    given: {name: events}
    says: The event table comes from the scan. If the data is right, run `studyline neurodoc amend`.
  - id: scan.misc
    target: scan
    check: table
    given: {name: misc}
    says: The misc table comes from the scan. If the data is right, run `studyline neurodoc amend`.
  - id: scan.info
    target: scan
    check: table
    given: {name: info}
    says: The info table comes from the scan. If the data is right, run `studyline neurodoc amend`.
  - id: scan.common_channels
    target: scan
    check: common_channels
    says: Match the channels under the kernel's `read.rename`, or make an entry for each headset.

  - id: windows.dispatch
    target: windows
    check: dispatch
    says: A task must give windows of every class or, in regression, of more than one value.
