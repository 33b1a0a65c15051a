# A Linux workstation. Copy this to local.yml, or to <hostname>.yml, in the same folder.
# The folders under cursor are the defaults. See ../config.example.yml for the other keys.

workstation:
  # id: linux
  # index: 2
  label: Linux

project:
  # root: /home/you/projects/my-app

cursor:
  # home: ~/.cursor
  # user_data_dir: ~/.config/Cursor/User
