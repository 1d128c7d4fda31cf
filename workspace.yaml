load_from:
  - python_module: studyline.assets.definitions
