# CAM's config. Every key is optional: remove the # from those that you need.
# docs/configuration.md in CAM's folder describes them all.

workstation:
  # id: laptop # Stored in the archive. Default: a random id, made once for each user account.
  # label: Laptop # Shown as the chats' author. Default: git's user.name.
  # index: 1 # The 1 of w1-11. Default: the lowest free.

project:
  # root: ~/projects/my-app # The folder opened in Cursor. Default: the git top level.
  # name: My app
  # also: # Other paths or workspace URIs whose chats belong here.
  #   - ~/old/my-app
  #   - vscode-remote://ssh-remote%2Bbox/home/you/my-app

cursor:
  # home: ~/.cursor
  # transcripts_dir: ~/.cursor/projects/Users-you-projects-my-app/agent-transcripts
  # user_data_dir: ~/.config/Cursor/User

export:
  # output_dir: docs/cursor_agents # By default .cursor_agents where docs/ is a site's source. Or an absolute path, for a private repository of its own.
  # index_language: en # en or ru
  # redact:
  #   patterns: # Regular expressions for more secrets to remove.
  #     - 'ACME-[0-9]{8}'
  #   allow: # Exact values to leave.
  #     - postgres
  # include: # Exceptions to what is withheld.
  #   paths: # Files outside the repository, or ignored ones.
  #     - ../shared-library
  #   servers: # MCP servers whose answers are archived.
  #     - docs-search

import:
  # overwrite_existing: false # Replace a transcript that has diverged.
  # sidebar: false # Always import as with --sidebar.
