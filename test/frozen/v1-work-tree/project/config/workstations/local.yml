workstation: { id: laptop, label: Laptop }
export: { redact: { patterns: ['ACME-\d+'] } }
