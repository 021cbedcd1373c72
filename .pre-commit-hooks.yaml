- id: tfleaklint
  name: tfleaklint
  description: Find leaks in TensorFlow programs.
  entry: tfleaklint --force-exclude --with-callers
  language: python
  types_or: [python, jupyter]
  # One process for all the files, so that the project is analysed once.
  require_serial: true

- id: tfleaklint-fix
  name: tfleaklint --fix
  description: Find leaks in TensorFlow programs, and apply the fixes that cannot change a result.
  entry: tfleaklint --force-exclude --with-callers --fix
  language: python
  types_or: [python, jupyter]
  require_serial: true
