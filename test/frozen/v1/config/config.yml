workstation:
  id: laptop
  label: Laptop
  index: 1
project:
  root: .
  name: my-app
  also: [~/old/my-app]
cursor:
  home: ~/.cursor
export:
  output_dir: docs/cursor_agents
  index_language: en
  redact:
    patterns: ['ACME-[0-9]{8}']
    allow: [postgres]
import:
  overwrite_existing: false
  sidebar: false
