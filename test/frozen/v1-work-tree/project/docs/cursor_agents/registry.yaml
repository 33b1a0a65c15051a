# CAM's registry: one record a line, so that git can merge it. You may edit the records.
# For each kind and id the highest rev wins. Comments are dropped when CAM next changes this file.
- { kind: format, id: format, rev: 1, version: 1 }
- { kind: project, id: project, rev: 1, name: my-app, language: en }
- { kind: workstation, id: desktop, rev: 1, index: 2, label: Desktop, person: p4aac12a9 }
- { kind: workstation, id: laptop, rev: 1, index: 1, label: Laptop, person: p4aac12a9 }
- { kind: chat, id: "11111111-0000-4000-8000-000000000001", rev: 1, code: w1-1, workstation: laptop, slug: roof, created: "2026-05-04T10:00:00.000Z" }
- { kind: chat, id: ca0f8be5-7aaf-4bd7-8587-8806e5310d56, rev: 1, code: w2-1, workstation: desktop, slug: roof, created: "2026-05-04T10:00:00.000Z", fork_of: "11111111-0000-4000-8000-000000000001" }
- { kind: chat, id: "11111111-0000-4000-8000-000000000002", rev: 1, code: w1-2, workstation: laptop, slug: count-the-tiles, created: "2026-05-04T11:00:00.000Z", parent: "11111111-0000-4000-8000-000000000001" }
- { kind: chat, id: "11111111-0000-4000-8000-000000000003", rev: 1, code: w1-3, workstation: laptop, slug: fence, created: "2026-05-04T12:00:00.000Z" }
- { kind: chat, id: "11111111-0000-4000-8000-000000000007", rev: 1, code: w2-2, workstation: desktop, slug: gate, created: "2026-05-04T16:00:00.000Z" }
- { kind: copy, id: "11111111-0000-4000-8000-000000000001", rev: 1, source: database, writer: laptop }
- { kind: copy, id: ca0f8be5-7aaf-4bd7-8587-8806e5310d56, rev: 1, source: database, writer: desktop }
- { kind: copy, id: "11111111-0000-4000-8000-000000000002", rev: 1, source: database, writer: laptop }
- { kind: copy, id: "11111111-0000-4000-8000-000000000003", rev: 1, source: database, writer: laptop }
- { kind: copy, id: "11111111-0000-4000-8000-000000000007", rev: 1, source: database, writer: desktop }
- { kind: label, id: "11111111-0000-4000-8000-000000000001", rev: 1, code: roof }
- { kind: forgotten, id: "11111111-0000-4000-8000-000000000004", rev: 1, code: w1-4 }
