# CAM's registry: one record a line, so that git can merge it. You may edit the records.
# For each kind and id the highest rev wins. Comments are dropped when CAM next changes this file.
- { kind: format, id: format, rev: 2, version: 2 }
- { kind: project, id: project, rev: 1, name: my-app, language: en }
- { kind: workstation, id: desk-a, rev: 1, index: 1, person: p4aac12a9, name: Ana }
- { kind: workstation, id: desk-b, rev: 1, index: 2, person: p4aac12a9, name: Ben }
- { kind: chat, id: "82c7080e-b704-841c-f98b-bb0b78af73bd", rev: 1, code: w1-2, workstation: desk-a, slug: plan-the-shed, created: "2026-05-04T11:00:00.000Z" }
- { kind: chat, id: cf335341-4999-83bf-931f-93fc60eec2a1, rev: 1, code: w1-3, workstation: desk-a, slug: well, created: "2026-05-04T12:00:00.000Z" }
- { kind: chat, id: cd47dc18-9b21-4afc-8591-8932d10b952d, rev: 1, code: w2-1, workstation: desk-b, slug: dig-the-pond, created: "2026-05-04T13:00:00.000Z", fork_of: cfe9e4dd-89a6-3df5-6e80-e316e9341634 }
- { kind: chat, id: cfe9e4dd-89a6-3df5-6e80-e316e9341634, rev: 1, code: w1-4, workstation: desk-a, slug: dig-the-pond, created: "2026-05-04T13:00:00.000Z" }
- { kind: chat, id: "6efaf98a-d8fc-dd6d-6c20-2e4b587342d6", rev: 1, code: w1-5, workstation: desk-a, slug: lay-the-path, created: "2026-05-04T14:00:00.000Z" }
- { kind: chat, id: "194071b2-6e80-86cf-fc66-548b0d523458", rev: 1, code: w1-1, workstation: desk-a, slug: paint-the-fence, created: "2027-01-02T15:15:44.000Z", estimated: true }
- { kind: copy, id: "82c7080e-b704-841c-f98b-bb0b78af73bd", rev: 1, source: transcript, writer: desk-a }
- { kind: copy, id: cf335341-4999-83bf-931f-93fc60eec2a1, rev: 1, source: database, writer: desk-a }
- { kind: copy, id: cd47dc18-9b21-4afc-8591-8932d10b952d, rev: 1, source: transcript, writer: desk-b }
- { kind: copy, id: cfe9e4dd-89a6-3df5-6e80-e316e9341634, rev: 1, source: transcript, writer: desk-a }
- { kind: copy, id: "6efaf98a-d8fc-dd6d-6c20-2e4b587342d6", rev: 1, source: transcript, writer: desk-a }
- { kind: copy, id: "194071b2-6e80-86cf-fc66-548b0d523458", rev: 1, source: transcript, writer: desk-a }
- { kind: forgotten, id: c409658f-3b2c-4369-890b-04c35b00b480, rev: 1, code: w2-2, fork_of: "6efaf98a-d8fc-dd6d-6c20-2e4b587342d6", by: desk-b }
- { kind: turn, id: "278543858dd97878", rev: 1, chat: cd47dc18-9b21-4afc-8591-8932d10b952d, original: cfe9e4dd-89a6-3df5-6e80-e316e9341634, by: desk-b, prompt: c74af1302c41, before: "593173b4b4d2", replies: "22ce3161d959" }
