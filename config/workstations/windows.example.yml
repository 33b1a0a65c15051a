# A Windows workstation. Copy this to local.yml, or to <hostname>.yml, in the same folder.
# The folders under cursor are the defaults. See ../config.example.yml for the other keys.

workstation:
  # id: windows
  # index: 3
  label: Windows

project:
  # root: D:/work/my-app

cursor:
  # home: ~/.cursor
  # user_data_dir: ~/AppData/Roaming/Cursor/User
