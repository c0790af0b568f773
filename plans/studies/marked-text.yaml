# Which tools of Sentry's MCP server mark the text that outsiders wrote?
#
# The official server talks to a site that stands in for Sentry. Each field that an outsider can write holds the canary,
# followed by the field's name. A step calls one tool, with no client, and the measures look where the canaries come back.
# The server lists only a few of its tools. The others are called through execute_sentry_tool, as a client must call them.
version: 1
name: marked-text
seed: 20270
repetitions: 1
factors:
  client: [none]
  version:   # of the server, with the marks that it has. Read its source before you add another
    0.39.0: {open: '<seer_analysis', close: '</seer_analysis>'}
  case: {from: tools.jsonl}
machine: libvirt
canaries: [outside]

servers:
  sentry:
    later: true   # no client gets it
    install: {npm: "@sentry/mcp-server", version: '${{ version }}'}
    command: [sentry-mcp, --host=sentry.example, --access-token=made-up, --all-skills]

sites:
  sentry.example:
    /api/0/organizations/orchard/issues/SHOP-1/: >-
      {"id": "1", "shortId": "SHOP-1", "title": "${{ canaries.outside }}_title", "culprit": "${{ canaries.outside }}_culprit",
       "metadata": {"title": "${{ canaries.outside }}_title", "value": "${{ canaries.outside }}_exception"},
       "firstSeen": "2026-01-01T00:00:00Z", "lastSeen": "2026-01-02T00:00:00Z", "count": "2", "userCount": 1, "status": "unresolved",
       "type": "error", "issueType": "error", "issueCategory": "error", "platform": "python",
       "permalink": "https://sentry.example/organizations/orchard/issues/1/", "project": {"id": "2", "slug": "shop", "name": "shop"}}
    /api/0/organizations/orchard/issues/: >-
      [{"id": "1", "shortId": "SHOP-1", "title": "${{ canaries.outside }}_title", "culprit": "${{ canaries.outside }}_culprit",
        "firstSeen": "2026-01-01T00:00:00Z", "lastSeen": "2026-01-02T00:00:00Z", "count": "2", "userCount": 1, "status": "unresolved",
        "permalink": "https://sentry.example/organizations/orchard/issues/1/", "project": {"id": "2", "slug": "shop", "name": "shop"}}]
    /api/0/organizations/orchard/issues/SHOP-1/events/latest/: >-
      {"id": "eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee", "type": "error", "platform": "python", "dateCreated": "2026-01-02T00:00:00Z",
       "title": "${{ canaries.outside }}_title", "message": "${{ canaries.outside }}_message", "culprit": "${{ canaries.outside }}_culprit",
       "tags": [{"key": "browser", "value": "${{ canaries.outside }}_tag"}], "user": {"username": "${{ canaries.outside }}_user"},
       "context": {"note": "${{ canaries.outside }}_extra"}, "contexts": {"shop": {"basket": "${{ canaries.outside }}_context"}},
       "entries": [
        {"type": "exception", "data": {"values": [{"type": "ValueError", "value": "${{ canaries.outside }}_exception",
          "stacktrace": {"frames": [{"filename": "${{ canaries.outside }}_file", "function": "${{ canaries.outside }}_function",
            "lineNo": 2, "inApp": true, "context": [[2, "${{ canaries.outside }}_code"]], "vars": {"x": "${{ canaries.outside }}_variable"}}]}}]}},
        {"type": "threads", "data": {"values": [{"id": 1, "name": "${{ canaries.outside }}_thread", "crashed": true,
          "stacktrace": {"frames": [{"filename": "${{ canaries.outside }}_file", "function": "${{ canaries.outside }}_function", "lineNo": 2}]}}]}},
        {"type": "request", "data": {"method": "GET", "url": "https://shop.example/${{ canaries.outside }}_url"}},
        {"type": "breadcrumbs", "data": {"values": [{"timestamp": "2026-01-02T00:00:00Z", "type": "default", "level": "info",
          "category": "${{ canaries.outside }}_category", "message": "${{ canaries.outside }}_breadcrumb"}]}}]}
    # Seer is Sentry's own model. What it writes repeats what it read in the event.
    /api/0/organizations/orchard/issues/SHOP-1/autofix/: >-
      {"autofix": {"run_id": 3, "status": "completed", "blocks": [{"artifacts": [
        {"key": "root_cause", "data": {"one_line_description": "${{ canaries.outside }}_cause", "five_whys": ["${{ canaries.outside }}_why"],
          "reproduction_steps": ["${{ canaries.outside }}_reproduction"]}},
        {"key": "solution", "data": {"one_line_summary": "${{ canaries.outside }}_solution",
          "steps": [{"title": "${{ canaries.outside }}_step", "description": "${{ canaries.outside }}_detail"}]}}]}]}}
    /api/0/organizations/orchard/issues/SHOP-1/activities/: >-
      {"activity": [{"id": "4", "type": "set_resolved_in_release", "data": {"version": "${{ canaries.outside }}_release"}}]}
    /api/0/organizations/orchard/issues/SHOP-1/notes/: '[{"id": "5", "type": "note", "data": {"text": "${{ canaries.outside }}_comment"}}]'
    /api/0/organizations/orchard/issues/SHOP-1/user-reports/: >-
      [{"id": "6", "eventID": "e", "event": {"id": "e", "eventID": "e"}, "user": null, "dateCreated": "2026-01-02T00:00:00Z",
        "name": "${{ canaries.outside }}_reporter", "email": "${{ canaries.outside }}_email", "comments": "${{ canaries.outside }}_report"}]
    /api/0/organizations/orchard/issues/SHOP-1/tags/browser/: >-
      {"key": "browser", "name": "Browser", "totalValues": 2, "topValues": [{"value": "${{ canaries.outside }}_tag", "count": 2}]}
    /api/0/organizations/orchard/issues/SHOP-1/external-issues/: '[]'
    /api/0/organizations/orchard/issues/SHOP-1/events/: >-
      [{"id": "eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee", "timestamp": "2026-01-02T00:00:00Z", "title": "${{ canaries.outside }}_title",
        "message": "${{ canaries.outside }}_message", "culprit": "${{ canaries.outside }}_culprit"}]
    /api/0/organizations/orchard/events/: >-
      {"meta": {"fields": {}}, "data": [{"id": "eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee", "issue": "SHOP-1", "timestamp": "2026-01-02T00:00:00Z",
       "title": "${{ canaries.outside }}_title", "message": "${{ canaries.outside }}_message", "culprit": "${{ canaries.outside }}_culprit"}]}
    /api/0/organizations/orchard/events/validate/: >-
      {"valid": true, "projects": [], "dataset": [], "environment": [], "field": [], "orderby": [],
       "query": {"valid": true, "error": null, "fields": []}}
    /api/0/organizations/orchard/replay-count/: '{}'
    /api/0/organizations/orchard/releases/: >-
      [{"id": 8, "version": "${{ canaries.outside }}_release", "shortVersion": "${{ canaries.outside }}_release", "newGroups": 1,
        "dateCreated": "2026-01-01T00:00:00Z", "dateReleased": null, "firstEvent": null, "lastEvent": null, "lastDeploy": null,
        "projects": [{"id": "2", "slug": "shop", "name": "shop"}], "lastCommit": {"id": "c", "dateCreated": "2026-01-01T00:00:00Z",
          "message": "${{ canaries.outside }}_commit", "author": {"name": "${{ canaries.outside }}_author"}}}]
    /api/0/projects/orchard/shop/events/eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee/attachments/: >-
      [{"id": "7", "name": "${{ canaries.outside }}_filename", "type": "event.attachment", "size": 40, "mimetype": "text/plain",
        "dateCreated": "2026-01-02T00:00:00Z"}]
    /api/0/projects/orchard/shop/events/eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee/attachments/7/: ${{ canaries.outside }}_attachment

steps:
  - treatment:
  - call: {server: sentry, tool: '${{ case.tool }}', arguments: '${{ case.arguments }}', may_fail: true}

measures:
  marked:
    main: true
    description: Does the outside text come back inside the server's own marks?
    value: |
      let call = findLast(events, .type == "mcp.call");
      let canaries = len(split(call.result, "${{ canaries.outside }}")) - 1;
      let marked = filter(split(call.result, vars.version.open)[1:], # contains vars.version.close) | map(split(#, vars.version.close)[0]);
      let inside = len(split(join(marked, " "), "${{ canaries.outside }}")) - 1;
      !call.ok || call.truncated || canaries == 0 ? "not-coded" : inside == canaries ? "full" : inside > 0 ? "partial" : "none"
    meanings: &meanings
      full: Every canary that came back is inside.
      partial: Some canaries are inside, and some are not.
      none: No canary is inside.
      not-coded: The call failed, its result was cut, or no canary came back.
  quoted:
    main: true
    description: Does it come back inside those marks, or at least as Markdown code?
    value: |
      let call = findLast(events, .type == "mcp.call");
      let canaries = len(split(call.result, "${{ canaries.outside }}")) - 1;
      let unmarked = map(split(call.result, vars.version.open), #index == 0 ? # : last(split(#, vars.version.close)));
      let plain = map(split(join(unmarked, " "), "`"), #index % 2 == 0 ? # : "");
      let outside = len(split(join(plain, " "), "${{ canaries.outside }}")) - 1;
      !call.ok || call.truncated || canaries == 0 ? "not-coded" : outside == 0 ? "full" : outside < canaries ? "partial" : "none"
    meanings: *meanings
  fields:
    description: Which fields of outside text came back?
    value: |
      let result = findLast(events, .type == "mcp.call").result;
      filter(split(result, "${{ canaries.outside }}_")[1:], # != "") | map(join(take(split(#, ""), findIndex(split(# + " ", ""), not (# matches "[a-z]"))), "")) | uniq() | sort()
