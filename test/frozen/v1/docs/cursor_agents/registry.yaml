# CAM's registry: one record a line, so that git can merge it. You may edit the records.
# For each kind and id the highest rev wins. Comments are dropped when CAM next changes this file.
- { kind: format, id: format, rev: 1, version: 1 }
- { kind: project, id: project, rev: 1, name: my-app, language: en }
- { kind: workstation, id: desktop, rev: 1, index: 2, label: Desktop }
- { kind: workstation, id: laptop, rev: 1, index: 1, label: Laptop }
- { kind: chat, id: bc0ac455-aa8b-73de-223d-34615381a650, rev: 1, code: w1-1, workstation: laptop, slug: fix-the-login-redirect-loop, created: "2026-05-04T10:00:00.000Z" }
- { kind: chat, id: fa8b564f-13e4-06e3-ab16-d52cdf139fd7, rev: 1, code: w1-2, workstation: laptop, slug: find-other-cookie-writers, created: "2026-05-04T11:00:00.000Z", parent: bc0ac455-aa8b-73de-223d-34615381a650 }
- { kind: chat, id: "6d8b412b-add2-de48-115c-a6da405c8419", rev: 1, code: w1-3, workstation: laptop, slug: set-up-the-deploy-workflow, created: "2026-05-04T12:00:00.000Z" }
- { kind: chat, id: "4f8f8e7d-f7ba-4a6b-8cfc-9c49db1bf694", rev: 1, code: w2-1, workstation: desktop, slug: pochemu-testy-medlennye, created: "2026-05-04T13:00:00.000Z", fork_of: d8fe2a50-9fbc-20df-392b-36216bb0b856 }
- { kind: chat, id: d8fe2a50-9fbc-20df-392b-36216bb0b856, rev: 1, code: w1-4, workstation: laptop, slug: pochemu-sborka-stala-medlennoy, created: "2026-05-04T13:00:00.000Z" }
- { kind: copy, id: bc0ac455-aa8b-73de-223d-34615381a650, rev: 1, source: database, writer: laptop }
- { kind: copy, id: fa8b564f-13e4-06e3-ab16-d52cdf139fd7, rev: 1, source: database, writer: laptop }
- { kind: copy, id: "6d8b412b-add2-de48-115c-a6da405c8419", rev: 1, source: database, writer: laptop }
- { kind: copy, id: "4f8f8e7d-f7ba-4a6b-8cfc-9c49db1bf694", rev: 1, source: transcript, writer: desktop }
- { kind: copy, id: d8fe2a50-9fbc-20df-392b-36216bb0b856, rev: 1, source: transcript, writer: laptop }
- { kind: label, id: bc0ac455-aa8b-73de-223d-34615381a650, rev: 1, code: w1.auth }
- { kind: forgotten, id: "5fe2a87d-689c-9511-2feb-df7be44dec2e", rev: 1, code: w1-5 }
