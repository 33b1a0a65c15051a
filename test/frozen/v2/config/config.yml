export:
  redact:
    allow: [sandbox]
  include:
    servers: [docs]
