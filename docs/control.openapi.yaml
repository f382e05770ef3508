openapi: 3.0.3
info:
  title: Craft Cloud agent control API
  version: "1"
  description: >-
    For launchers and apps on the same machine. apps.md says how to find and start the agent.
    A path in a request is absolute, and so chooses its space, or else relative to the first space's
    folder. A path in an answer is relative to its space's folder, with /. A call without a path
    takes a `space`, whose default is the first in the status. Answers may gain fields.
servers:
  - url: http://127.0.0.1:{port}
    variables: {port: {default: "0", description: From control.json.}}
security: [{token: []}]
paths:
  /v1/status:
    get:
      operationId: status
      summary: Whether work is safe, and what the agent is doing
      description: >-
        The same as `status --json`. It needs no network.
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/events:
    get:
      operationId: events
      summary: Follow the status and the transfers
      description: >-
        Server-sent events, each with one line of JSON. `status` holds a Status, and comes at
        once and whenever that changes. `progress` holds a Progress, and comes four times a
        second while files travel, and once more, all zero, when they stop. Each is whole, so a
        slow reader only misses states in between. The stream ends when the agent stops.
      responses:
        "200": {description: The stream., content: {text/event-stream: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/login:
    post:
      operationId: login
      summary: Sign this machine in
      description: >-
        Send it without a password first. If the answer has `untrusted`, show the fingerprint, and send it
        back only if the user confirms it. Once the answer is `needs_password`, add the password.
        No password reaches a server that is not trusted. With `by_key`, the answer is `to_sign` instead:
        sign that as api.md says, and send it back as `proof`. The agent never sees a private key.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SignIn"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/SignedIn"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/logout:
    post:
      operationId: logout
      summary: Sign this machine out
      description: >-
        The files stay. The agent goes on running, paused with the problem `not_signed_in`.
        The failure is `unsent` while an outbox holds anything.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SignOut"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/spaces:
    get:
      operationId: spaces
      summary: The spaces that the account may use
      description: >-
        It asks the server. Those that are synced are also in the status.
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/SpaceList"}}}}
        default: {$ref: "#/components/responses/failure"}
    post:
      operationId: add
      summary: Sync one more space
      description: >-
        For a space that is synced in that folder already, it sets the folder up again.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Adding"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Space"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/spaces/remove:
    post:
      operationId: remove
      summary: Stop syncing a space
      description: >-
        The files stay. The failure is `unsent` while its outbox holds anything.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Removing"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Space"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/verify:
    post:
      operationId: verify
      summary: Compare what is known of a space with the server
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Choosing"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Verified"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/hydrate:
    post:
      operationId: hydrate
      summary: Fetch all of a live space's log and content
      description: >-
        It answers when that is done.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Choosing"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/pause:
    post:
      operationId: pause
      summary: Stop syncing until resumed
      description: >-
        Transfers have stopped when it answers. The pause outlasts a restart.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/resume:
    post:
      operationId: resume
      summary: End a pause
      description: >-
        An agent that is offline or has a problem reads its settings and tries again now.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/sync:
    post:
      operationId: sync
      summary: Wait for every space to be in sync
      description: >-
        Asks the server now, even during a wait to retry, and answers once all is done or after 15 seconds
        for each space. The answer is about the first, except that it is `behind` if any is.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Standing"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/limit:
    post:
      operationId: limit
      summary: Limit the rate of transfers
      description: >-
        It applies at once, and is saved in the settings.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Limiting"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Limit"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/saved:
    post:
      operationId: saved
      summary: Say that saves are finished
      description: >-
        Each file or bundle goes up at once, unless a program still has it open for writing.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Hint"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/HintTaken"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/explain:
    get:
      operationId: explain
      summary: How one path stands, and why
      description: >-
        Nothing need be at the path.
      parameters: [{$ref: "#/components/parameters/path"}]
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Explanation"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/ignored:
    get:
      operationId: ignored
      summary: What is ignored within a path
      description: >-
        An ignored folder is listed without what it holds.
      parameters: [{$ref: "#/components/parameters/path"}]
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/IgnoredList"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/folders:
    get:
      operationId: list
      summary: A folder as the server has it
      parameters: [{$ref: "#/components/parameters/path"}]
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Listing"}}}}
        default: {$ref: "#/components/responses/failure"}
    post:
      operationId: keep
      summary: Pin a path, or make it cloud-only
      description: >-
        It covers all below the path. The choice is saved at once; the answer waits up to 2 seconds for its effect.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Keeping"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Standing"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/conflicts:
    get:
      operationId: conflicts
      summary: The conflicts on this disk
      parameters: [{$ref: "#/components/parameters/space"}]
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/ConflictList"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/conflicts/resolve:
    post:
      operationId: resolve
      summary: End a conflict
      description: >-
        The other side stays in history or in the trash.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Resolving"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Resolved"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/pending-deletes:
    get:
      operationId: pendingDeletes
      summary: The deletions that wait
      parameters: [{$ref: "#/components/parameters/space"}]
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Deletions"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/pending-deletes/approve:
    post:
      operationId: approve
      summary: Let a set of deletions go
      description: >-
        A set's name changes with its contents, so nothing is approved unseen.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Deciding"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/pending-deletes/reject:
    post:
      operationId: reject
      summary: Call a set of deletions off
      description: >-
        Its files come back to the side that lost them. Without a name it takes the first set that waits.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Deciding"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Verdict"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/history:
    get:
      operationId: history
      summary: A file's versions, newest first
      parameters: [{$ref: "#/components/parameters/path"}]
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/History"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/trash:
    get:
      operationId: trash
      summary: What is in the trash, in the order of deletion
      parameters: [{$ref: "#/components/parameters/space"}]
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Trash"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/restore:
    post:
      operationId: restore
      summary: Bring back a version, or something that was deleted
      description: >-
        Work done here is sent first, so that it stays in history.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Restoring"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/BroughtBack"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/rewind:
    post:
      operationId: rewind
      summary: Put a path back as it was
      description: >-
        Without `plan` it only tells what would change. Send the same request with `outcome.plan` from
        that answer to do it; the failure is `changed` if other things would change by then.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Rewinding"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/BroughtBack"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/checkpoints:
    get:
      operationId: checkpoints
      summary: The checkpoints, oldest first
      parameters: [{$ref: "#/components/parameters/space"}]
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Checkpoints"}}}}
        default: {$ref: "#/components/responses/failure"}
    post:
      operationId: makeCheckpoint
      summary: Sync, and name the state of all files
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Named"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/NewCheckpoint"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/checkpoints/delete:
    post:
      operationId: deleteCheckpoint
      summary: Delete a checkpoint
      description: >-
        That dismisses its burst, if it has one.
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Named"}}}}
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/Nothing"}}}}
        default: {$ref: "#/components/responses/failure"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: From control.json.}
  parameters:
    path: {name: path, in: query, schema: {type: string}, description: The default is the first space's folder.}
    space: {name: space, in: query, schema: {type: string}, description: The default is the first.}
  responses:
    failure: {description: apps.md lists the codes., content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}}
  schemas:
    Nothing:
      type: object
    Failure:
      type: object
      required: [code, message]
      properties:
        code: {type: string}
        message: {type: string, description: "For a person: the cause and the next step."}
        problem: {$ref: "#/components/schemas/Problem"}
    Problem:
      description: A failure that needs a person. agent.md lists the codes.
      type: object
      required: [code, what, next]
      properties:
        code: {type: string}
        what: {type: string}
        next: {type: string}
    Report:
      type: object
      required: [files, unsent, cloud_only, skipped, conflicts, pending_deletes, held_deletes]
      properties:
        files: {type: integer, description: "How many are synced."}
        unsent: {type: integer, description: "How many files have content that is not on the server yet."}
        unseen: {type: boolean, description: "Part of the folder has yet to be looked at."}
        cloud_only: {type: array, items: {type: string}, description: "The topmost cloud-only paths."}
        skipped: {type: array, items: {$ref: "#/components/schemas/Skip"}}
        conflicts: {type: array, items: {$ref: "#/components/schemas/Conflict"}}
        pending_deletes: {nullable: true, allOf: [{$ref: "#/components/schemas/DeleteSet"}], description: "These wait because there are so many."}
        held_deletes: {nullable: true, allOf: [{$ref: "#/components/schemas/DeleteSet"}], description: "These wait because the files may only be out of sight."}
        burst: {$ref: "#/components/schemas/Burst"}
        storage_full: {type: boolean, description: "No new content goes up, as the account has no room."}
    Condition:
      description: How one space stands.
      allOf: [{$ref: "#/components/schemas/Report"}]
      type: object
      required: [safe, summary, state]
      properties:
        safe: {type: boolean, description: "All work on this disk is known to be on the server."}
        summary: {type: string, description: "One line for a person that says so, or why not."}
        state: {type: string, enum: [idle, syncing, offline, paused, stopped]}
        problem: {$ref: "#/components/schemas/Problem"}
        error: {type: string, description: "The failure that made it offline."}
        next_try: {type: string, format: date-time}
        last_synced: {type: string, format: date-time}
        polling: {type: string, description: "Why changes are found by polling."}
        progress: {$ref: "#/components/schemas/Progress"}
        outbox: {type: integer, description: "How many changes in a live space the server has not acknowledged."}
        over_offline_limit: {type: boolean, description: "No more are recorded until the server is back."}
        read_only: {type: boolean, description: "The account may only read this live space."}
        refused_versions: {type: string, description: "The folder with saved versions that the server would not take."}
    SpaceStatus:
      allOf: [{$ref: "#/components/schemas/Space"}, {$ref: "#/components/schemas/Condition"}]
      type: object
    Status:
      description: Its condition and folder are the first space's, except that safe and summary cover them all.
      allOf: [{$ref: "#/components/schemas/Condition"}]
      type: object
      required: [server, user, device, folder, spaces]
      properties:
        spaces: {type: array, items: {$ref: "#/components/schemas/SpaceStatus"}, description: "The personal one first, then the others as they were added."}
        on_hold: {type: boolean, description: "The user has paused syncing."}
        warning: {type: string, description: "What is wrong with the settings file."}
        limit: {type: integer, description: "In bytes a second."}
        server: {type: string, description: "Empty while nobody is signed in, as are the next three."}
        user: {type: string}
        device: {type: string}
        folder: {type: string}
    Standing:
      description: How the folder stands after a call.
      allOf: [{$ref: "#/components/schemas/Report"}]
      type: object
      properties:
        behind: {type: string, enum: [syncing, offline, paused], description: "Why the sync has not finished. Absent if it has."}
    Skip:
      type: object
      required: [path, reason]
      properties:
        path: {type: string}
        reason: {type: string, description: "Follows the path as a sentence, with the next step."}
    Conflict:
      type: object
      required: [path, original, mine]
      properties:
        kind: {type: string, enum: [overlap, move, cycle, revived, name], description: "Absent for a copy. live.md describes the others, whose original is their path."}
        path: {type: string, description: "The copy."}
        original: {type: string}
        mine: {type: boolean, description: "The copy holds this device's work. If not, the original is what `mine` keeps."}
    DeleteSet:
      type: object
      required: [set, paths]
      properties:
        set: {type: string}
        paths: {type: array, items: {type: string}}
        behind: {type: array, items: {type: string}, description: "What may be hiding held deletions."}
    Burst:
      description: Many files were overwritten at once.
      type: object
      required: [checkpoint, time]
      properties:
        checkpoint: {type: string, description: "The state just before."}
        time: {type: string, format: date-time}
        rewind: {type: string, description: "In a Status, the command that undoes it."}
        dismiss: {type: string, description: "In a Status, the command that ends the notice."}
    Progress:
      type: object
      required: [up, down]
      properties:
        up: {$ref: "#/components/schemas/Pace"}
        down: {$ref: "#/components/schemas/Pace"}
    Pace:
      description: The work since there last was none. It counts content, of which only the new parts travel.
      type: object
      required: [files, files_done, bytes, bytes_done, bytes_per_second, seconds_left]
      properties:
        files: {type: integer}
        files_done: {type: integer}
        bytes: {type: integer}
        bytes_done: {type: integer}
        bytes_per_second: {type: integer, description: "Zero until it can be told."}
        seconds_left: {type: integer}
        path: {type: string, description: "A file that is under way."}
    Account:
      type: object
      required: [server, user, device, folder]
      properties:
        server: {type: string}
        user: {type: string}
        device: {type: string}
        folder: {type: string}
    SignIn:
      type: object
      required: [server, user]
      properties:
        server: {type: string}
        user: {type: string}
        password: {type: string}
        space: {type: string, description: "That the folder syncs. The default is the one that it syncs already, or else me."}
        folder: {type: string, description: "Absolute. The default is Craft Cloud in the home folder."}
        device: {type: string, description: "The default is the host name."}
        fingerprint: {type: string, description: "The SHA-256 of the only certificate to trust."}
        adopt: {type: boolean, description: "Sync a folder that already has files."}
        by_key: {type: boolean, description: "Ask for a statement to sign, in place of a password."}
        proof: {$ref: "#/components/schemas/Proof"}
    Statement:
      type: object
      required: [challenge, username, server, certificate]
      properties:
        challenge: {type: string}
        username: {type: string}
        server: {type: string}
        certificate: {type: string}
    Proof:
      type: object
      allOf: [{$ref: "#/components/schemas/Statement"}]
      required: [signature]
      properties:
        signature: {type: string, description: "As `ssh-keygen -Y sign` writes it."}
    SignedIn:
      description: Has exactly one of these.
      type: object
      properties:
        untrusted: {$ref: "#/components/schemas/Certificate"}
        needs_password: {type: boolean}
        to_sign: {$ref: "#/components/schemas/Statement"}
        account: {$ref: "#/components/schemas/Account"}
    Certificate:
      type: object
      required: [fingerprint, changed, reason]
      properties:
        fingerprint: {type: string}
        changed: {type: boolean, description: "This machine trusted another before, so warn the user."}
        reason: {type: string}
    SignOut:
      type: object
      properties:
        local: {type: boolean, description: "Do not tell the server."}
        force: {type: boolean, description: "Drop the outboxes, whatever they hold."}
    Space:
      type: object
      required: [name, folder]
      properties:
        name: {type: string, description: "The personal space is me. All others are live."}
        folder: {type: string}
    SpaceList:
      type: object
      required: [spaces]
      properties:
        spaces: {type: array, items: {$ref: "#/components/schemas/ListedSpace"}}
    ListedSpace:
      type: object
      required: [name, kind]
      properties:
        name: {type: string}
        kind: {type: string, enum: [personal, live]}
        scope: {type: string, enum: [read, write, admin], description: "Absent if the account has lost its access."}
        folder: {type: string, description: "Absent unless it is synced."}
    Adding:
      type: object
      required: [space, folder]
      properties:
        space: {type: string}
        folder: {type: string, description: "Absolute."}
        adopt: {type: boolean, description: "Sync a folder that already has files."}
    Removing:
      type: object
      required: [space]
      properties:
        space: {type: string}
        force: {type: boolean, description: "Drop its outbox, whatever that holds."}
    Choosing:
      type: object
      properties:
        space: {type: string}
    Verified:
      type: object
      required: [summary]
      properties:
        summary: {type: string, description: "What was compared. A difference is a failure, with a problem."}
    Limiting:
      type: object
      required: [rate]
      properties:
        rate: {type: string, description: "Such as 2MiB, 10Mbit or off."}
    Limit:
      type: object
      required: [bytes_per_second]
      properties:
        bytes_per_second: {type: integer, description: "Zero is none."}
    Hint:
      type: object
      required: [paths]
      properties:
        paths: {type: array, items: {type: string}}
    HintTaken:
      type: object
      required: [taken]
      properties:
        taken: {type: boolean, description: "False if the agent is paused or held up. The files then go up later."}
    Rule:
      type: object
      required: [pattern]
      properties:
        pattern: {type: string}
        file: {type: string, description: "Absent for a built-in rule."}
        line: {type: integer}
    Explanation:
      type: object
      required: [path, state, reason]
      properties:
        path: {type: string}
        state: {type: string, enum: [synced, waiting, cloud-only, skipped, ignored, absent]}
        reason: {type: string, description: "Follows the cause, or else the path, as a sentence."}
        cause: {type: string, description: "The folder above that decides it."}
        rule: {$ref: "#/components/schemas/Rule"}
    Ignored:
      type: object
      required: [path, rule]
      properties:
        path: {type: string}
        rule: {$ref: "#/components/schemas/Rule"}
    IgnoredList:
      type: object
      required: [ignored]
      properties:
        ignored: {type: array, items: {$ref: "#/components/schemas/Ignored"}}
    Entry:
      description: A folder counts all that is below it.
      type: object
      required: [path, dir, files, size, kept]
      properties:
        path: {type: string}
        dir: {type: boolean}
        files: {type: integer}
        size: {type: integer}
        kept: {type: string, enum: [here, cloud-only, partly]}
    Listing:
      allOf: [{$ref: "#/components/schemas/Entry"}]
      type: object
      required: [entries]
      properties:
        entries: {type: array, items: {$ref: "#/components/schemas/Entry"}}
    Keeping:
      type: object
      required: [path, kept]
      properties:
        path: {type: string}
        kept: {type: string, enum: [here, cloud-only]}
    ConflictList:
      type: object
      required: [conflicts]
      properties:
        conflicts: {type: array, items: {$ref: "#/components/schemas/ConflictIn"}}
    ConflictIn:
      allOf: [{$ref: "#/components/schemas/Conflict"}]
      type: object
      required: [space]
      properties:
        space: {type: string}
    Resolving:
      type: object
      required: [path]
      properties:
        path: {type: string, description: "The file or its copy."}
        keep: {type: string, enum: [mine, theirs], description: "Left out for a conflict that has a kind, which is accepted as it is."}
    Resolved:
      allOf: [{$ref: "#/components/schemas/Standing"}]
      type: object
      required: [conflict]
      properties:
        conflict: {$ref: "#/components/schemas/Conflict"}
    Deletions:
      type: object
      required: [pending_deletes, held_deletes]
      properties:
        pending_deletes: {nullable: true, allOf: [{$ref: "#/components/schemas/DeleteSet"}]}
        held_deletes: {nullable: true, allOf: [{$ref: "#/components/schemas/DeleteSet"}]}
    Deciding:
      type: object
      properties:
        space: {type: string}
        set: {type: string}
    Verdict:
      allOf: [{$ref: "#/components/schemas/Standing"}]
      type: object
      required: [decided]
      properties:
        decided: {type: integer, description: "How many deletions. Zero if the set is not one that waits."}
    Version:
      type: object
      required: [id, time, size, device, name, manifest, mtime_ns]
      properties:
        id: {type: string}
        time: {type: string, format: date-time}
        size: {type: integer}
        device: {type: string}
        name: {type: string, description: "That the file had then."}
        manifest: {type: string, description: "Equal for equal content."}
        mtime_ns: {type: integer}
        exec: {type: boolean}
    History:
      type: object
      required: [versions]
      properties:
        versions: {type: array, items: {$ref: "#/components/schemas/Version"}}
        in_trash: {type: boolean}
    TrashItem:
      type: object
      required: [node, path, kind, size, deleted]
      properties:
        node: {type: string}
        path: {type: string}
        kind: {type: string, enum: [file, dir]}
        size: {type: integer}
        deleted: {type: string, format: date-time}
    Trash:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/TrashItem"}}
    Restoring:
      type: object
      required: [path]
      properties:
        path: {type: string}
        version: {type: string, description: "Without one, the path comes out of the trash."}
        all: {type: boolean, description: "For a folder, also what was deleted from it at other times."}
        as: {type: string, description: "The absolute path of a new file. It saves a copy and changes nothing else."}
    Rewinding:
      description: Has one of checkpoint and time.
      type: object
      properties:
        path: {type: string, description: "The default is the whole folder."}
        checkpoint: {type: string}
        time: {type: string, format: date-time}
        plan: {type: string}
    BroughtBack:
      type: object
      properties:
        outcome: {allOf: [{$ref: "#/components/schemas/Outcome"}], description: "Absent if the server had nothing to do."}
        version: {$ref: "#/components/schemas/Version"}
        recalled: {type: array, items: {type: string}, description: "Deleted here and waiting for approval. They come back instead."}
        hasty: {type: boolean, description: "The agent had not finished sending the work done here."}
        standing: {allOf: [{$ref: "#/components/schemas/Standing"}], description: "Absent for a copy."}
    Outcome:
      type: object
      required: [head, counts, changes]
      properties:
        head: {$ref: "#/components/schemas/Position"}
        counts: {type: object, additionalProperties: {type: integer}, description: "By the kind of change."}
        changes: {type: array, items: {$ref: "#/components/schemas/Change"}, description: "The first 1,000."}
        left: {type: integer, description: "What a restored folder still has in the trash."}
        to: {type: string, format: date-time, description: "The state that a rewind goes back to."}
        inexact: {type: boolean, description: "A nearer state is no longer kept."}
        plan: {type: string}
        undo: {type: string, description: "The checkpoint that undoes a rewind."}
    Position:
      description: A point in the server's history.
      type: object
      required: [epoch, seq]
      properties:
        epoch: {type: string}
        seq: {type: integer}
        commit: {type: string}
        time: {type: string, format: date-time}
    Change:
      type: object
      required: [kind, path]
      properties:
        kind: {type: string, enum: [trashed, restored, reverted, moved]}
        path: {type: string}
        from: {type: string}
    Checkpoint:
      type: object
      required: [name, seq, created]
      properties:
        name: {type: string}
        seq: {type: integer}
        created: {type: string, format: date-time}
        cause: {type: string, enum: [burst, rewind], description: "Absent if a person made it."}
    Checkpoints:
      type: object
      required: [checkpoints]
      properties:
        checkpoints: {type: array, items: {$ref: "#/components/schemas/Checkpoint"}}
    NewCheckpoint:
      allOf: [{$ref: "#/components/schemas/Standing"}]
      type: object
      required: [checkpoint]
      properties:
        checkpoint: {$ref: "#/components/schemas/Checkpoint"}
    Named:
      type: object
      required: [name]
      properties:
        space: {type: string}
        name: {type: string}
