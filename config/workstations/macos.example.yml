# A macOS workstation. Copy this to local.yml, or to <hostname>.yml, in the same folder.
# The folders under cursor are the defaults. See ../config.example.yml for the other keys.

workstation:
  # id: macos
  # index: 1
  label: macOS

project:
  # root: /Users/you/projects/my-app

cursor:
  # home: ~/.cursor
  # user_data_dir: ~/Library/Application Support/Cursor/User
