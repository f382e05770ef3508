openapi: 3.0.3
info:
  title: Craft Cloud agent control API
  version: "1"
  description: >-
    For launchers and apps on the same machine. control.md says how to find and start the agent.
    A path in a request is absolute, or relative to the synced folder. A path in an answer is
    relative to it, with /. Answers may gain fields.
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
        sign that as access.md says, and send it back as `proof`. The agent never sees a private key.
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
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SignOut"}}}}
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
      summary: Wait for the folder to be in sync
      description: >-
        Asks the server now, even during a wait to retry, and answers once all is done or after 15 seconds.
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
      summary: The conflict copies on this disk
      responses:
        "200": {description: Done., content: {application/json: {schema: {$ref: "#/components/schemas/ConflictList"}}}}
        default: {$ref: "#/components/responses/failure"}
  /v1/conflicts/resolve:
    post:
      operationId: resolve
      summary: End a conflict by keeping one side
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
    path: {name: path, in: query, schema: {type: string}, description: The default is the synced folder.}
  responses:
    failure: {description: control.md lists the codes., content: {application/json: {schema: {$ref: "#/components/schemas/Failure"}}}}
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
    Status:
      allOf: [{$ref: "#/components/schemas/Report"}]
      type: object
      required: [safe, summary, state, server, user, device, folder]
      properties:
        safe: {type: boolean, description: "All work on this disk is known to be on the server."}
        summary: {type: string, description: "One line for a person that says so, or why not."}
        state: {type: string, enum: [idle, syncing, offline, paused, stopped]}
        on_hold: {type: boolean, description: "The user has paused syncing."}
        problem: {$ref: "#/components/schemas/Problem"}
        error: {type: string, description: "The failure that made it offline."}
        next_try: {type: string, format: date-time}
        last_synced: {type: string, format: date-time}
        polling: {type: string, description: "Why changes are found by polling."}
        progress: {$ref: "#/components/schemas/Progress"}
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
        conflicts: {type: array, items: {$ref: "#/components/schemas/Conflict"}}
    Resolving:
      type: object
      required: [path, keep]
      properties:
        path: {type: string, description: "The file or its copy."}
        keep: {type: string, enum: [mine, theirs]}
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
        name: {type: string}
