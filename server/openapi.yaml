openapi: 3.0.3
info:
  title: Craft Cloud
  version: "1"
  license: {name: MIT OR Apache-2.0}
  description: |
    The HTTP API of a Craft Cloud server. docs/api.md is the guide for scripts, and docs/protocol.md
    has the rules of sync, the binary formats and the limits.

    Every route under `/api/v1/spaces/{space}/` is also served directly under `/api/v1/`, for the
    caller's own space. Every GET also takes HEAD. Both sides ignore JSON fields that they do not know.

    A signed-in request may send `Craft-Known-Commit`, and its answer has `Craft-Epoch`.
security: [{bearer: []}]
tags:
  - {name: server}
  - {name: account, description: "Signing in, and what only a signed-in device may manage. A token gets 403."}
  - {name: teams, description: "The spaces that a caller can reach, and the members of a live one."}
  - {name: scripts, description: Reading and writing a space without syncing it.}
  - {name: sync, description: What agents use to keep a folder the same.}
  - {name: recovery, description: "The trash, checkpoints, restores and rewinds."}
  - {name: live, description: "What only a live space has. A personal one answers 404."}

paths:
  /healthz:
    get:
      operationId: checkHealth
      tags: [server]
      summary: Whether both stores answer and belong together. If not, 503
      security: []
      responses:
        "200":
          description: They do
          content: {application/json: {schema: {type: object, required: [status], properties: {status: {type: string, enum: [ok]}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /metrics:
    get:
      operationId: getMetrics
      tags: [server]
      summary: Figures for Prometheus. 404 unless the server's config has a token for them
      security: [{metrics: []}]
      responses:
        "200":
          description: In Prometheus's text format
          content: {text/plain: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/info:
    get:
      operationId: probe
      tags: [server]
      summary: The protocol versions that the server speaks, and its limits
      security: []
      responses:
        "200": {$ref: "#/components/responses/Info"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/info:
    get:
      operationId: getInfo
      tags: [server]
      summary: The same as /api/info
      security: []
      responses:
        "200": {$ref: "#/components/responses/Info"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/openapi.yaml:
    get:
      operationId: getDescription
      tags: [server]
      summary: This document
      security: []
      responses:
        "200": {description: The document, content: {application/yaml: {schema: {type: object}}}}
        default: {$ref: "#/components/responses/Refusal"}

  /api/v1/auth/login:
    post:
      operationId: login
      tags: [account]
      summary: Sign a device in with a password
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [username, password, device_name]
              properties:
                username: {type: string}
                password: {type: string, format: password}
                device_name: {type: string}
      responses:
        "200": {$ref: "#/components/responses/SignedIn"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/auth/challenge:
    post:
      operationId: getChallenge
      tags: [account]
      summary: Begin to sign in with an SSH key
      security: []
      responses:
        "200":
          description: A challenge that is good for one try within two minutes
          content: {application/json: {schema: {type: object, required: [challenge], properties: {challenge: {type: string}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/auth/key-login:
    post:
      operationId: loginByKey
      tags: [account]
      summary: Sign a device in with a signed challenge
      security: []
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [challenge, username, server, signature, device_name]
              properties:
                challenge: {type: string}
                username: {type: string}
                server: {type: string, description: The URL that was dialled. For plain HTTP it has the IP address that answered}
                certificate: {type: string, description: "The SHA-256 of the certificate that the server showed, in hex. Empty for plain HTTP"}
                signature: {type: string, description: "Of the four fields above, as `ssh-keygen -Y sign` writes it"}
                device_name: {type: string}
      responses:
        "200": {$ref: "#/components/responses/SignedIn"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/auth/password:
    post:
      operationId: changePassword
      tags: [account]
      summary: Change the account's password. A wrong current one is 403
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [current_password, new_password]
              properties:
                current_password: {type: string, format: password}
                new_password: {type: string, format: password}
      responses:
        "204": {description: Changed}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/devices:
    get:
      operationId: listDevices
      tags: [account]
      summary: The account's signed-in devices
      responses:
        "200":
          description: Oldest first
          content:
            application/json:
              schema: {type: object, required: [devices], properties: {devices: {type: array, items: {$ref: "#/components/schemas/Device"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/devices/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    delete:
      operationId: revokeDevice
      tags: [account]
      summary: Sign a device out
      responses:
        "204": {description: Its token has stopped working}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/tokens:
    get:
      operationId: listTokens
      tags: [account]
      summary: The account's tokens, without their secrets
      responses:
        "200":
          description: The tokens
          content:
            application/json:
              schema: {type: object, required: [tokens], properties: {tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      operationId: createToken
      tags: [account]
      summary: Make a token for one space
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [scope]
              properties:
                scope: {$ref: "#/components/schemas/Scope"}
                space: {type: string, default: me}
                name: {type: string, description: What history calls it}
                expires_in: {type: integer, format: int64, description: "Seconds, up to ten years. The default is 90 days"}
                never_expires: {type: boolean}
      responses:
        "200": {description: "The token, with its secret", content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/tokens/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    delete:
      operationId: revokeToken
      tags: [account]
      summary: Revoke a token
      responses:
        "204": {description: It has stopped working}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/keys:
    get:
      operationId: listKeys
      tags: [account]
      summary: The SSH keys that may sign in to the account
      responses:
        "200":
          description: Oldest first
          content:
            application/json:
              schema: {type: object, required: [keys], properties: {keys: {type: array, items: {$ref: "#/components/schemas/Key"}}}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      operationId: addKey
      tags: [account]
      summary: Let an SSH key sign in
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [public_key]
              properties:
                public_key: {type: string, description: The line of a .pub file. Its comment becomes the key's name}
      responses:
        "200": {description: The key, content: {application/json: {schema: {$ref: "#/components/schemas/Key"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/keys/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    delete:
      operationId: removeKey
      tags: [account]
      summary: Remove an SSH key
      responses:
        "204": {description: It can no longer sign in}
        default: {$ref: "#/components/responses/Refusal"}

  /api/v1/spaces:
    get:
      operationId: listSpaces
      tags: [teams]
      summary: The spaces that the caller can reach. A token reaches one
      responses:
        "200":
          description: The caller's own, and then the live ones by name
          content:
            application/json:
              schema: {type: object, required: [spaces], properties: {spaces: {type: array, items: {$ref: "#/components/schemas/SpaceEntry"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/members:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: listMembers
      tags: [teams]
      summary: A live space's members. Only for its admins, on a signed-in device
      responses:
        "200":
          description: By name
          content:
            application/json:
              schema: {type: object, required: [members], properties: {members: {type: array, items: {$ref: "#/components/schemas/Member"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/members/{user}:
    parameters: [{$ref: "#/components/parameters/Space"}, {name: user, in: path, required: true, schema: {type: string}}]
    put:
      operationId: grant
      tags: [teams]
      summary: Add a member, or replace their scope. Only for the space's admins, on a signed-in device
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [scope], properties: {scope: {$ref: "#/components/schemas/MemberScope"}}}}}
      responses:
        "204": {description: They have that scope}
        default: {$ref: "#/components/responses/Refusal"}
    delete:
      operationId: revokeMember
      tags: [teams]
      summary: End a membership. Only for the space's admins, on a signed-in device
      responses:
        "204": {description: Their devices and tokens no longer reach the space}
        default: {$ref: "#/components/responses/Refusal"}

  /api/v1/spaces/{space}/status:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: getStatus
      tags: [scripts]
      summary: The newest version
      responses:
        "200":
          description: The version, with the number and size of its files
          content:
            application/json:
              schema:
                type: object
                required: [version, files, bytes]
                properties:
                  version: {$ref: "#/components/schemas/Version"}
                  time: {$ref: "#/components/schemas/Time"}
                  files: {$ref: "#/components/schemas/Count"}
                  bytes: {$ref: "#/components/schemas/Count"}
                  frontier: {type: array, description: "In a live space, the ops that no other follows", items: {$ref: "#/components/schemas/OpID"}}
                  sessions: {type: integer, description: "In a live space, its sessions with the server process that answers"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/versions/{v}/tree:
    parameters: [{$ref: "#/components/parameters/Space"}, {$ref: "#/components/parameters/VersionInPath"}]
    get:
      operationId: getTree
      tags: [scripts]
      summary: What a folder holds at a version, or one file
      parameters:
        - $ref: "#/components/parameters/Path"
        - {name: depth, in: query, description: How many levels to list. The default is all, schema: {type: integer, minimum: 1}}
        - $ref: "#/components/parameters/PageLimit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Each folder is followed by what it holds, by the bytes of the names
          content:
            application/json:
              schema:
                type: object
                required: [version, nodes]
                properties:
                  version: {$ref: "#/components/schemas/Version"}
                  next: {$ref: "#/components/schemas/Next"}
                  nodes: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/versions/{v}/files/{path}:
    parameters:
      - $ref: "#/components/parameters/Space"
      - $ref: "#/components/parameters/VersionInPath"
      - {name: path, in: path, required: true, description: Its slashes may be sent as they are, schema: {$ref: "#/components/schemas/Path"}}
    get:
      operationId: getFile
      tags: [scripts]
      summary: A file's bytes, by its path
      parameters:
        - $ref: "#/components/parameters/Range"
        - $ref: "#/components/parameters/IfRange"
        - $ref: "#/components/parameters/IfNoneMatch"
      responses:
        "200": {$ref: "#/components/responses/File"}
        "206": {$ref: "#/components/responses/File"}
        "304": {description: The file has the ETag that was sent}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/nodes/{id}/content:
    parameters: [{$ref: "#/components/parameters/Space"}, {$ref: "#/components/parameters/ID"}]
    get:
      operationId: getContent
      tags: [scripts]
      summary: A file's bytes, by its ID
      parameters:
        - $ref: "#/components/parameters/VersionInQuery"
        - $ref: "#/components/parameters/Range"
        - $ref: "#/components/parameters/IfRange"
        - $ref: "#/components/parameters/IfNoneMatch"
      responses:
        "200": {$ref: "#/components/responses/File"}
        "206": {$ref: "#/components/responses/File"}
        "304": {description: The file has the ETag that was sent}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/diff:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: getDiff
      tags: [scripts]
      summary: The files and folders that differ between two versions
      description: With `path`, only what is or was at or below it, and the moves of folders above it.
      parameters:
        - {name: from, in: query, required: true, schema: {$ref: "#/components/schemas/VersionName"}}
        - {name: to, in: query, description: The default is head, schema: {$ref: "#/components/schemas/VersionName"}}
        - $ref: "#/components/parameters/Path"
        - $ref: "#/components/parameters/PageLimit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Each node once, in no useful order. `version` is that of `to`
          content:
            application/json:
              schema:
                type: object
                required: [version, from, changes]
                properties:
                  version: {$ref: "#/components/schemas/Version"}
                  from: {$ref: "#/components/schemas/Version"}
                  next: {$ref: "#/components/schemas/Next"}
                  changes: {type: array, items: {$ref: "#/components/schemas/Difference"}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/history:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: getHistory
      tags: [scripts]
      summary: What has happened to a file or folder, under whatever names
      description: Give `path` or `node`. At the newest version, `path` also finds what is in the trash.
      parameters:
        - $ref: "#/components/parameters/Path"
        - {name: node, in: query, schema: {$ref: "#/components/schemas/UUID"}}
        - $ref: "#/components/parameters/VersionInQuery"
        - {name: limit, in: query, description: More than the default is lowered to it, schema: {type: integer, minimum: 1, default: 1000}}
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: Newest first
          content:
            application/json:
              schema:
                type: object
                required: [version, node, entries]
                properties:
                  version: {$ref: "#/components/schemas/Version"}
                  next: {$ref: "#/components/schemas/Next"}
                  node: {$ref: "#/components/schemas/UUID"}
                  entries: {type: array, items: {$ref: "#/components/schemas/Event"}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/conflicts:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: listConflicts
      tags: [scripts]
      summary: The conflicts that a version holds
      parameters:
        - $ref: "#/components/parameters/VersionInQuery"
        - $ref: "#/components/parameters/Path"
        - $ref: "#/components/parameters/PageLimit"
        - $ref: "#/components/parameters/Cursor"
      responses:
        "200":
          description: The conflicts
          content:
            application/json:
              schema:
                type: object
                required: [version, conflicts]
                properties:
                  version: {$ref: "#/components/schemas/Version"}
                  next: {$ref: "#/components/schemas/Next"}
                  conflicts: {type: array, items: {$ref: "#/components/schemas/Clash"}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/blobs:
    parameters: [{$ref: "#/components/parameters/Space"}]
    post:
      operationId: postFile
      tags: [scripts]
      summary: Store a whole file's bytes, for a write to use
      description: The body is the file itself. A multipart form, a Content-Encoding and a Content-Range are 400
      requestBody: {content: {"*/*": {schema: {$ref: "#/components/schemas/Bytes"}}}}
      responses:
        "200":
          description: They are on stable storage
          content:
            application/json:
              schema:
                type: object
                required: [blob, size]
                properties:
                  blob: {$ref: "#/components/schemas/BlobID"}
                  size: {$ref: "#/components/schemas/Count"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/ops:
    parameters: [{$ref: "#/components/parameters/Space"}]
    post:
      operationId: write
      tags: [scripts]
      summary: Make edits on a base version, all or none
      parameters:
        - name: Idempotency-Key
          in: header
          description: For 24 hours, the same key from the same token gets the first answer again. With another request it is 409
          schema: {type: string, minLength: 1, maxLength: 255}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [base, ops]
              properties:
                base: {type: string, description: "A version ID, a short ID or a checkpoint, but not head"}
                ops: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/Edit"}}
      responses:
        "200":
          description: The write is on stable storage
          content:
            application/json:
              schema:
                type: object
                required: [version, ops, nodes, conflicts]
                properties:
                  version: {$ref: "#/components/schemas/Version"}
                  ops: {type: array, description: "An ID for each edit. In a live space it is that of the edit's last op, or empty if it needed none", items: {type: string}}
                  nodes: {type: array, description: The node of each edit, items: {$ref: "#/components/schemas/UUID"}}
                  conflicts: {type: array, description: Those that it left. A personal space answers 409 instead, items: {$ref: "#/components/schemas/Clash"}}
        default: {$ref: "#/components/responses/Refusal"}

  /api/v1/spaces/{space}/blame:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: blame
      tags: [live, scripts]
      summary: Who wrote each line of a text, and the ops of any file or folder
      parameters:
        - {name: path, in: query, required: true, schema: {$ref: "#/components/schemas/Path"}}
        - $ref: "#/components/parameters/VersionInQuery"
      responses:
        "200":
          description: The entry, with its authors
          content:
            application/json:
              schema:
                type: object
                required: [version, id, path, kind, size, history]
                properties:
                  version: {$ref: "#/components/schemas/Version"}
                  id: {$ref: "#/components/schemas/UUID"}
                  path: {$ref: "#/components/schemas/Path"}
                  kind: {$ref: "#/components/schemas/Kind"}
                  size: {$ref: "#/components/schemas/Count"}
                  blob: {$ref: "#/components/schemas/BlobID"}
                  mtime: {$ref: "#/components/schemas/Time"}
                  exec: {type: boolean}
                  lines: {type: array, description: "Only for a text that the space merges, in order", items: {$ref: "#/components/schemas/Deed"}}
                  history: {type: array, description: "The latest 1,000 ops, newest first", items: {$ref: "#/components/schemas/Deed"}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/replicas:
    parameters: [{$ref: "#/components/parameters/Space"}]
    post:
      operationId: enrol
      tags: [live]
      summary: Get a fresh replica ID, bound to the account. It needs only the scope read
      responses:
        "200":
          description: The ID
          content: {application/json: {schema: {type: object, required: [replica], properties: {replica: {$ref: "#/components/schemas/UUID"}}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/base:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: getBase
      tags: [live]
      summary: A snapshot of the newest version, for a replica to start from
      responses:
        "200":
          description: The base, in the format of docs/formats.md
          headers:
            Craft-Base-Position: {required: true, description: "Its Position, as JSON", schema: {type: string}}
          content: {application/octet-stream: {schema: {$ref: "#/components/schemas/Bytes"}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/log:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: listOps
      tags: [live]
      summary: The ops that follow a place in the log
      parameters:
        - {name: after_seq, in: query, description: The seq of the last page's last op, schema: {$ref: "#/components/schemas/Count"}}
        - {name: after_index, in: query, description: "Its index. Without it, all of that commit is passed", schema: {$ref: "#/components/schemas/Count"}}
      responses:
        "200":
          description: Up to 1,000 ops or about 4 MiB. An empty page is the end
          content:
            application/json:
              schema:
                type: object
                required: [ops]
                properties:
                  ops:
                    type: array
                    items:
                      type: object
                      required: [seq, index, data]
                      properties:
                        seq: {$ref: "#/components/schemas/Count"}
                        index: {$ref: "#/components/schemas/Count"}
                        data: {type: string, format: byte, description: "The encoded op, in base64"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/live:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: openSession
      tags: [live]
      summary: Open a session, on a WebSocket
      description: Each binary message is one frame of docs/protocol.md. A request with an Origin header is 403
      responses:
        "101": {description: The server waits for Hello}
        default: {$ref: "#/components/responses/Refusal"}

  /api/v1/spaces/{space}/space:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: describeSpace
      tags: [sync]
      summary: The space, its position and its limits
      responses:
        "200": {description: The space, content: {application/json: {schema: {$ref: "#/components/schemas/Space"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/tree:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: listNodes
      tags: [sync]
      summary: The nodes that are not deleted
      parameters:
        - $ref: "#/components/parameters/FeedLimit"
        - $ref: "#/components/parameters/AfterSeq"
        - $ref: "#/components/parameters/AfterNode"
      responses:
        "200": {$ref: "#/components/responses/Page"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/changes:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: listChanges
      tags: [sync]
      summary: The nodes that changed after a commit, deleted ones too
      parameters:
        - {name: since, in: query, description: That commit's seq, schema: {$ref: "#/components/schemas/Count"}}
        - {name: wait, in: query, description: "How many seconds to wait if there is none, up to 60", schema: {$ref: "#/components/schemas/Count"}}
        - {name: previews, in: query, description: "The last preview_cursor, or 0 at first", schema: {$ref: "#/components/schemas/Count"}}
        - $ref: "#/components/parameters/FeedLimit"
        - $ref: "#/components/parameters/AfterSeq"
        - $ref: "#/components/parameters/AfterNode"
      responses:
        "200": {$ref: "#/components/responses/Page"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/commit:
    parameters: [{$ref: "#/components/parameters/Space"}]
    post:
      operationId: commit
      tags: [sync]
      summary: Apply conditional operations on nodes, all or none
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [ops]
              properties:
                id: {$ref: "#/components/schemas/CommitID"}
                ops: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/Op"}}
      responses:
        "200": {description: The commit's position, content: {application/json: {schema: {$ref: "#/components/schemas/Position"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/previews:
    parameters: [{$ref: "#/components/parameters/Space"}]
    post:
      operationId: postPreview
      tags: [sync]
      summary: Tell other devices of chunks that they can fetch ahead of a commit
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Preview"}}}}
      responses:
        "204": {description: Passed on}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/batch:
    parameters: [{$ref: "#/components/parameters/Space"}]
    post:
      operationId: putBatch
      tags: [sync]
      summary: Store chunks and manifests, all or none
      requestBody: {content: {application/vnd.craft-cloud.batch: {schema: {$ref: "#/components/schemas/Bytes"}}}}
      responses:
        "204": {description: They are on stable storage}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/chunks/missing:
    parameters: [{$ref: "#/components/parameters/Space"}]
    post:
      operationId: findMissingChunks
      tags: [sync]
      summary: Which chunks must be sent
      requestBody: {$ref: "#/components/requestBodies/BlobIDs"}
      responses:
        "200":
          description: Those that the space lacks, each once, in the order asked
          content:
            application/json:
              schema: {type: object, required: [missing], properties: {missing: {type: array, items: {$ref: "#/components/schemas/BlobID"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/chunks/download:
    parameters: [{$ref: "#/components/parameters/Space"}]
    post:
      operationId: getChunks
      tags: [sync]
      summary: Fetch many chunks. It is 404 if the space lacks one
      requestBody: {$ref: "#/components/requestBodies/BlobIDs"}
      responses:
        "200": {$ref: "#/components/responses/Batch"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/chunks/{id}:
    parameters: [{$ref: "#/components/parameters/Space"}, {$ref: "#/components/parameters/BlobID"}]
    get:
      operationId: getChunk
      tags: [sync]
      summary: Fetch one chunk
      responses:
        "200": {$ref: "#/components/responses/Blob"}
        default: {$ref: "#/components/responses/Refusal"}
    put:
      operationId: putChunk
      tags: [sync]
      summary: Store one chunk
      requestBody: {$ref: "#/components/requestBodies/Blob"}
      responses:
        "204": {description: It is on stable storage}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/manifests/download:
    parameters: [{$ref: "#/components/parameters/Space"}]
    post:
      operationId: getManifests
      tags: [sync]
      summary: Fetch many manifests. It is 404 if the space lacks one
      requestBody: {$ref: "#/components/requestBodies/BlobIDs"}
      responses:
        "200": {$ref: "#/components/responses/Batch"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/manifests/{id}:
    parameters: [{$ref: "#/components/parameters/Space"}, {$ref: "#/components/parameters/BlobID"}]
    get:
      operationId: getManifest
      tags: [sync]
      summary: Fetch one manifest
      responses:
        "200": {$ref: "#/components/responses/Blob"}
        default: {$ref: "#/components/responses/Refusal"}
    put:
      operationId: putManifest
      tags: [sync]
      summary: Store one manifest
      requestBody: {$ref: "#/components/requestBodies/Blob"}
      responses:
        "204": {description: It is on stable storage}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/damaged:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: listDamaged
      tags: [sync]
      summary: The blobs that the server has lost. Uploading one repairs it
      parameters:
        - {name: kind, in: query, required: true, schema: {type: string, enum: [chunk, manifest]}}
        - {name: after, in: query, description: The last page's next, schema: {$ref: "#/components/schemas/BlobID"}}
      responses:
        "200":
          description: Up to 1,000, by ID
          content:
            application/json:
              schema:
                type: object
                required: [blobs]
                properties:
                  blobs: {type: array, items: {$ref: "#/components/schemas/SizedBlob"}}
                  next: {$ref: "#/components/schemas/BlobID"}
        default: {$ref: "#/components/responses/Refusal"}

  /api/v1/spaces/{space}/lookup:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: lookUp
      tags: [recovery]
      summary: What is at a path, or else what was deleted there last
      parameters: [{$ref: "#/components/parameters/Path"}]
      responses:
        "200":
          description: The node
          content:
            application/json:
              schema:
                type: object
                required: [node, kind]
                properties:
                  node: {$ref: "#/components/schemas/UUID"}
                  kind: {$ref: "#/components/schemas/Kind"}
                  deleted: {type: boolean}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/trash:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: listTrash
      tags: [recovery]
      summary: The deleted files and folders
      parameters:
        - $ref: "#/components/parameters/FeedLimit"
        - $ref: "#/components/parameters/AfterSeq"
        - $ref: "#/components/parameters/AfterNode"
      responses:
        "200":
          description: In the order of deletion
          content:
            application/json:
              schema:
                type: object
                required: [items]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/TrashItem"}}
                  next: {$ref: "#/components/schemas/FeedCursor"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/nodes/{id}/history:
    parameters: [{$ref: "#/components/parameters/Space"}, {$ref: "#/components/parameters/ID"}]
    get:
      operationId: listFileVersions
      tags: [recovery]
      summary: The versions of a file that can be restored
      responses:
        "200":
          description: Newest first
          content:
            application/json:
              schema: {type: object, required: [versions], properties: {versions: {type: array, items: {$ref: "#/components/schemas/PastFileVersion"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/nodes/{id}/restore:
    parameters: [{$ref: "#/components/parameters/Space"}, {$ref: "#/components/parameters/ID"}]
    post:
      operationId: restore
      tags: [recovery]
      summary: Bring back a file's version, or a node from the trash
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                id: {$ref: "#/components/schemas/CommitID"}
                version: {$ref: "#/components/schemas/UUID"}
                all: {type: boolean, description: "All that the trash has from a folder, and not only what went with it"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/rewind:
    parameters: [{$ref: "#/components/parameters/Space"}]
    post:
      operationId: rewind
      tags: [recovery]
      summary: Put the space, or one path, back as it was at a checkpoint or a time
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                id: {$ref: "#/components/schemas/CommitID"}
                path: {$ref: "#/components/schemas/Path"}
                checkpoint: {type: string}
                time: {$ref: "#/components/schemas/Time"}
                dry_run: {type: boolean}
                plan: {type: string, description: That of a dry run. It is 409 if other things would change now}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/checkpoints:
    parameters: [{$ref: "#/components/parameters/Space"}]
    get:
      operationId: listCheckpoints
      tags: [recovery, scripts]
      summary: The named versions, which are never thinned
      responses:
        "200":
          description: Oldest first, with the newest version of the space
          content:
            application/json:
              schema:
                type: object
                required: [version, checkpoints]
                properties:
                  version: {$ref: "#/components/schemas/Version"}
                  checkpoints: {type: array, items: {$ref: "#/components/schemas/Checkpoint"}}
        default: {$ref: "#/components/responses/Refusal"}
    post:
      operationId: createCheckpoint
      tags: [recovery, scripts]
      summary: Name the newest version
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [name], properties: {name: {type: string}}}}}}
      responses:
        "200": {description: The checkpoint, content: {application/json: {schema: {$ref: "#/components/schemas/Checkpoint"}}}}
        default: {$ref: "#/components/responses/Refusal"}
  /api/v1/spaces/{space}/checkpoints/{name}:
    parameters: [{$ref: "#/components/parameters/Space"}, {name: name, in: path, required: true, schema: {type: string}}]
    delete:
      operationId: deleteCheckpoint
      tags: [recovery, scripts]
      summary: Delete a checkpoint
      responses:
        "204": {description: Deleted}
        default: {$ref: "#/components/responses/Refusal"}

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: "A token, or what a device got when it signed in"}
    metrics: {type: http, scheme: bearer, description: "The token under [metrics] in the server's config"}

  parameters:
    Space: {name: space, in: path, required: true, description: "The caller's own is me. A live space is 404 to all but its members", schema: {type: string}, example: me}
    ID: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/UUID"}}
    BlobID: {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/BlobID"}}
    VersionInPath: {name: v, in: path, required: true, schema: {$ref: "#/components/schemas/VersionName"}}
    VersionInQuery: {name: v, in: query, description: The default is head, schema: {$ref: "#/components/schemas/VersionName"}}
    Path: {name: path, in: query, allowEmptyValue: true, schema: {$ref: "#/components/schemas/Path"}}
    PageLimit: {name: limit, in: query, description: More than the default is lowered to it, schema: {type: integer, minimum: 1, default: 10000}}
    Cursor: {name: cursor, in: query, allowEmptyValue: true, description: The last page's next. Keep the other parameters, schema: {type: string}}
    FeedLimit: {name: limit, in: query, description: More than the default is lowered to it, schema: {type: integer, minimum: 0, default: 5000}}
    AfterSeq: {name: after_seq, in: query, description: From the last page's next, schema: {$ref: "#/components/schemas/Count"}}
    AfterNode: {name: after_node, in: query, description: From the last page's next, schema: {$ref: "#/components/schemas/UUID"}}
    Range: {name: Range, in: header, description: One range of bytes. One past the end is 416, schema: {type: string}, example: bytes=0-1023}
    IfRange: {name: If-Range, in: header, description: An ETag, schema: {type: string}}
    IfNoneMatch: {name: If-None-Match, in: header, description: An ETag, schema: {type: string}}

  requestBodies:
    Blob: {required: true, content: {application/octet-stream: {schema: {$ref: "#/components/schemas/Bytes"}}}}
    BlobIDs:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [ids]
            properties:
              ids: {type: array, nullable: true, maxItems: 10000, items: {$ref: "#/components/schemas/BlobID"}}
              unchecked: {type: boolean, description: In a download it leaves the check of hashes to the client}

  responses:
    Refusal:
      description: Nothing was changed, unless the status is 500 or 503
      headers:
        Retry-After: {description: Seconds to wait, schema: {type: integer}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Info:
      description: The server
      content:
        application/json:
          schema:
            type: object
            required: [product, min_protocol, max_protocol, chunkers, limits]
            properties:
              product: {type: string, enum: [craft-cloud]}
              min_protocol: {type: integer}
              max_protocol: {type: integer}
              chunkers: {type: array, items: {type: string}}
              limits: {type: object, additionalProperties: {$ref: "#/components/schemas/Count"}}
    SignedIn:
      description: The device's token, which is shown only here
      content:
        application/json:
          schema:
            type: object
            required: [device_id, token]
            properties:
              device_id: {$ref: "#/components/schemas/UUID"}
              token: {type: string}
    File:
      description: The bytes, or with 206 a range of them. A body that meets damage is cut short of its length
      headers:
        Craft-Version: {required: true, schema: {$ref: "#/components/schemas/Version"}}
        Craft-Node: {required: true, schema: {$ref: "#/components/schemas/UUID"}}
        ETag: {required: true, description: "The file's blob, in quotes", schema: {type: string}}
        Content-Disposition: {required: true, schema: {type: string, pattern: "^attachment"}}
        Content-Range: {schema: {type: string}}
      content: {application/octet-stream: {schema: {$ref: "#/components/schemas/Bytes"}}}
    Blob: {description: The blob, content: {application/octet-stream: {schema: {$ref: "#/components/schemas/Bytes"}}}}
    Batch: {description: "Each blob once, in any order", content: {application/vnd.craft-cloud.batch: {schema: {$ref: "#/components/schemas/Bytes"}}}}
    Page:
      description: Each node's present state, by the seq of its last change and then by ID, with the space's position as the page was read
      content:
        application/json:
          schema:
            type: object
            required: [epoch, seq, nodes]
            properties:
              epoch: {$ref: "#/components/schemas/UUID"}
              seq: {$ref: "#/components/schemas/Count"}
              commit: {$ref: "#/components/schemas/UUID"}
              time: {$ref: "#/components/schemas/Time"}
              nodes: {type: array, items: {$ref: "#/components/schemas/Node"}}
              next: {$ref: "#/components/schemas/FeedCursor"}
              previews: {type: array, items: {$ref: "#/components/schemas/Preview"}}
              preview_cursor: {$ref: "#/components/schemas/Count"}
    Outcome:
      description: What was changed, or in a dry run what would be
      content:
        application/json:
          schema:
            type: object
            required: [head, counts, changes]
            properties:
              head: {$ref: "#/components/schemas/Position"}
              counts: {type: object, description: By kind of change, additionalProperties: {$ref: "#/components/schemas/Count"}}
              changes:
                type: array
                description: The first 1,000 by path
                items:
                  type: object
                  required: [kind, path]
                  properties:
                    kind: {type: string, enum: [trashed, restored, reverted, moved]}
                    path: {$ref: "#/components/schemas/Path"}
                    from: {$ref: "#/components/schemas/Path"}
              left: {type: integer, description: What a restored folder still has in the trash}
              to: {$ref: "#/components/schemas/Time"}
              inexact: {type: boolean, description: A commit closer to the time was thinned}
              plan: {type: string}
              undo: {type: string, description: The checkpoint just before the rewind}

  schemas:
    UUID: {type: string, format: uuid}
    CommitID: {type: string, format: uuid, description: Sending it again gets the first answer and changes nothing}
    BlobID: {type: string, pattern: "^[0-9a-f]{64}$"}
    Bytes: {type: string, format: binary}
    Count: {type: integer, format: int64, minimum: 0}
    Time: {type: string, format: date-time}
    Nanoseconds: {type: integer, format: int64, description: Since 1970}
    Path: {type: string, description: "Names joined by /, with none at either end. The root's is empty"}
    Kind: {type: string, enum: [file, dir]}
    Scope: {type: string, enum: [read, write]}
    MemberScope: {type: string, enum: [read, write, admin]}
    SpaceKind: {type: string, enum: [personal, live]}
    Version: {type: string, pattern: "^[0-9a-f]{32}$", description: The whole space as one commit left it}
    VersionName: {type: string, description: "head, a version ID, a checkpoint or a short ID. A thinned version is 410", example: head}
    Next: {type: string, description: "The cursor of the next page, at the same version. The last page has none"}
    Change: {type: string, enum: [created, deleted, modified, moved], description: The first that fits. What moved also has from}

    Error:
      type: object
      required: [error, message]
      properties:
        error:
          type: string
          description: Stable, for programs to match
          enum: [invalid, unauthorized, forbidden, not_found, timeout, conflict, missing_chunks, username_taken, resync_required, too_large, rate_limited, internal, unavailable, quota_exceeded]
        message: {type: string, description: For people}
        conflicts: {type: array, items: {$ref: "#/components/schemas/Conflict"}}
        missing: {type: array, description: With missing_chunks, items: {$ref: "#/components/schemas/BlobID"}}
        diverged: {type: boolean, description: The server lacks a commit that the client knows}
        quota: {$ref: "#/components/schemas/Quota"}
        storage: {$ref: "#/components/schemas/Quota"}
        disabled: {type: boolean, description: The admin has disabled the account}
        read_only: {type: boolean, description: The server takes no changes for now}
        earliest: {type: string, format: date-time, description: The earliest time that a rewind can go back to}
    Conflict:
      type: object
      required: [op, reason]
      properties:
        op: {type: integer, description: Its index in the request}
        node: {$ref: "#/components/schemas/UUID"}
        path: {$ref: "#/components/schemas/Path"}
        reason:
          type: string
          enum: [node_exists, version_exists, no_node, no_parent, wrong_kind, stale_version, moved, name_taken, cycle, too_deep, not_empty, missing_manifest]
    Quota:
      type: object
      description: In bytes
      required: [used, limit]
      properties:
        used: {$ref: "#/components/schemas/Count"}
        limit: {$ref: "#/components/schemas/Count"}

    Device:
      type: object
      required: [id, name, created, last_used, current]
      properties:
        id: {$ref: "#/components/schemas/UUID"}
        name: {type: string}
        created: {$ref: "#/components/schemas/Time"}
        last_used: {$ref: "#/components/schemas/Time"}
        current: {type: boolean, description: It made this request}
    Token:
      type: object
      required: [id, name, scope, space, created, last_used, expired]
      properties:
        id: {$ref: "#/components/schemas/UUID"}
        name: {type: string}
        scope: {$ref: "#/components/schemas/Scope"}
        space: {type: string, description: Empty once that space is removed}
        created: {$ref: "#/components/schemas/Time"}
        last_used: {$ref: "#/components/schemas/Time"}
        expires: {$ref: "#/components/schemas/Time"}
        expired: {type: boolean}
        token: {type: string, description: "The secret, only in the answer that makes it"}
    Key:
      type: object
      required: [id, name, type, fingerprint, created]
      properties:
        id: {type: string}
        name: {type: string}
        type: {type: string}
        fingerprint: {type: string, description: As ssh-keygen -l prints it}
        created: {$ref: "#/components/schemas/Time"}

    Entry:
      type: object
      description: A file or folder at a version. Only a file has blob and mtime
      required: [id, path, kind, size]
      properties:
        id: {$ref: "#/components/schemas/UUID"}
        path: {$ref: "#/components/schemas/Path"}
        kind: {$ref: "#/components/schemas/Kind"}
        size: {$ref: "#/components/schemas/Count"}
        blob: {$ref: "#/components/schemas/BlobID"}
        mtime: {$ref: "#/components/schemas/Time"}
        exec: {type: boolean}
    Difference:
      type: object
      description: An entry with how it differs. A deleted one is shown as it was
      required: [change, id, path, kind, size]
      properties:
        change: {$ref: "#/components/schemas/Change"}
        from: {$ref: "#/components/schemas/Path"}
        id: {$ref: "#/components/schemas/UUID"}
        path: {$ref: "#/components/schemas/Path"}
        kind: {$ref: "#/components/schemas/Kind"}
        size: {$ref: "#/components/schemas/Count"}
        blob: {$ref: "#/components/schemas/BlobID"}
        mtime: {$ref: "#/components/schemas/Time"}
        exec: {type: boolean}
    Event:
      type: object
      description: A difference with the commit that made it
      required: [version, time, device, change, id, path, kind, size]
      properties:
        version: {$ref: "#/components/schemas/Version"}
        read_at: {type: string, description: "If version is thinned, a kept one that shows this state"}
        saves:
          type: array
          description: In a live space, what authors saved from then until the next entry and the file never showed. A restore takes their IDs
          items: {$ref: "#/components/schemas/PastFileVersion"}
        time: {$ref: "#/components/schemas/Time"}
        device: {type: string, description: The name of the device or token}
        change: {$ref: "#/components/schemas/Change"}
        from: {$ref: "#/components/schemas/Path"}
        id: {$ref: "#/components/schemas/UUID"}
        path: {$ref: "#/components/schemas/Path"}
        kind: {$ref: "#/components/schemas/Kind"}
        size: {$ref: "#/components/schemas/Count"}
        blob: {$ref: "#/components/schemas/BlobID"}
        mtime: {$ref: "#/components/schemas/Time"}
        exec: {type: boolean}
    Clash:
      type: object
      description: An entry that waits for a person
      required: [reason, id, path, kind, size]
      properties:
        reason: {type: string, description: "copy, for a conflict copy. A live space also has overlap, move, cycle, revived and name. More may be added"}
        original: {$ref: "#/components/schemas/Path"}
        id: {$ref: "#/components/schemas/UUID"}
        path: {$ref: "#/components/schemas/Path"}
        kind: {$ref: "#/components/schemas/Kind"}
        size: {$ref: "#/components/schemas/Count"}
        blob: {$ref: "#/components/schemas/BlobID"}
        mtime: {$ref: "#/components/schemas/Time"}
        exec: {type: boolean}
    OpID: {type: string, description: COUNTER@REPLICA, pattern: "^[0-9]+@[0-9a-f-]{36}$"}
    Deed:
      type: object
      description: An op, with who sent it and when it was committed. In lines it also has line and count
      required: [op, kind, user, device, time]
      properties:
        line: {type: integer, minimum: 1, description: The first of the lines that it wrote}
        count: {type: integer, minimum: 1}
        op: {$ref: "#/components/schemas/OpID"}
        kind: {type: string, enum: [create, move, delete, set-content, edit-text, drop]}
        user: {type: string, description: Empty if the account has been removed}
        device: {type: string, description: The name of the device or token}
        time: {$ref: "#/components/schemas/Time"}
    Edit:
      type: object
      description: create and mkdir take path, and the others path or node. create and set-content take blob or content
      required: [op]
      properties:
        op: {type: string, enum: [create, set-content, mkdir, move, delete]}
        path: {$ref: "#/components/schemas/Path"}
        node: {$ref: "#/components/schemas/UUID"}
        to: {type: string, description: "For move, the whole new path"}
        blob: {$ref: "#/components/schemas/BlobID"}
        content: {type: string, format: byte, description: "Up to 1 MiB, in base64"}
        mtime: {type: string, format: date-time, description: The default is now}
        exec: {type: boolean, description: The default is as it was}

    Position:
      type: object
      description: An empty space is at seq 0, with no commit and no time
      required: [epoch, seq]
      properties:
        epoch: {$ref: "#/components/schemas/UUID"}
        seq: {$ref: "#/components/schemas/Count"}
        commit: {$ref: "#/components/schemas/UUID"}
        time: {$ref: "#/components/schemas/Time"}
    Member:
      type: object
      required: [user, scope]
      properties:
        user: {type: string}
        scope: {$ref: "#/components/schemas/MemberScope"}
        disabled: {type: boolean}
    SpaceEntry:
      type: object
      description: Its scope is the least of the member's, the token's and that of a read-only server
      required: [name, id, root, kind, scope]
      properties:
        name: {type: string}
        id: {$ref: "#/components/schemas/UUID"}
        root: {$ref: "#/components/schemas/UUID"}
        kind: {$ref: "#/components/schemas/SpaceKind"}
        scope: {$ref: "#/components/schemas/MemberScope"}
    Space:
      type: object
      required: [name, id, root, kind, scope, username, epoch, seq]
      properties:
        name: {type: string}
        kind: {$ref: "#/components/schemas/SpaceKind"}
        scope: {$ref: "#/components/schemas/MemberScope"}
        id: {$ref: "#/components/schemas/UUID"}
        root: {$ref: "#/components/schemas/UUID"}
        username: {type: string}
        epoch: {$ref: "#/components/schemas/UUID"}
        seq: {$ref: "#/components/schemas/Count"}
        commit: {$ref: "#/components/schemas/UUID"}
        time: {$ref: "#/components/schemas/Time"}
        quota: {$ref: "#/components/schemas/Quota"}
        storage: {$ref: "#/components/schemas/Quota"}
        burst: {$ref: "#/components/schemas/Checkpoint"}
        damaged: {type: boolean, description: The route damaged lists something}
        read_only: {type: boolean, description: The server takes no changes for now}
    FeedCursor:
      type: object
      description: The parameters of the next page. The last page has none
      required: [after_seq, after_node]
      properties:
        after_seq: {$ref: "#/components/schemas/Count"}
        after_node: {$ref: "#/components/schemas/UUID"}
    Node:
      type: object
      required: [id, parent, name, kind, seq, changed]
      properties:
        id: {$ref: "#/components/schemas/UUID"}
        parent: {$ref: "#/components/schemas/UUID"}
        name: {type: string}
        kind: {$ref: "#/components/schemas/Kind"}
        version: {$ref: "#/components/schemas/FileVersion"}
        deleted: {type: boolean}
        seq: {$ref: "#/components/schemas/Count"}
        changed: {$ref: "#/components/schemas/Time"}
    FileVersion:
      type: object
      required: [id, manifest, size, mtime_ns, device, epoch]
      properties:
        id: {$ref: "#/components/schemas/UUID"}
        previous: {$ref: "#/components/schemas/UUID"}
        manifest: {$ref: "#/components/schemas/BlobID"}
        size: {$ref: "#/components/schemas/Count"}
        mtime_ns: {$ref: "#/components/schemas/Nanoseconds"}
        exec: {type: boolean}
        device: {$ref: "#/components/schemas/UUID"}
        epoch: {$ref: "#/components/schemas/UUID"}
    Place:
      type: object
      required: [parent, name]
      properties:
        parent: {$ref: "#/components/schemas/UUID"}
        name: {type: string}
    Op:
      type: object
      required: [op, node]
      properties:
        op: {type: string, enum: [mkdir, create, update, move, delete]}
        node: {$ref: "#/components/schemas/UUID"}
        from: {$ref: "#/components/schemas/Place"}
        to: {$ref: "#/components/schemas/Place"}
        base: {$ref: "#/components/schemas/UUID"}
        version:
          type: object
          required: [id, manifest]
          properties:
            id: {$ref: "#/components/schemas/UUID"}
            manifest: {$ref: "#/components/schemas/BlobID"}
            mtime_ns: {$ref: "#/components/schemas/Nanoseconds"}
            exec: {type: boolean}
    SizedBlob:
      type: object
      description: The size is a chunk's, or that of a manifest's file
      required: [id, size]
      properties:
        id: {$ref: "#/components/schemas/BlobID"}
        size: {$ref: "#/components/schemas/Count"}
    Preview:
      type: object
      required: [node, parent, size, mtime_ns, offset, chunks]
      properties:
        node: {$ref: "#/components/schemas/UUID"}
        parent: {$ref: "#/components/schemas/UUID"}
        base: {$ref: "#/components/schemas/UUID"}
        size: {$ref: "#/components/schemas/Count"}
        mtime_ns: {$ref: "#/components/schemas/Nanoseconds"}
        offset: {$ref: "#/components/schemas/Count"}
        chunks: {type: array, minItems: 1, maxItems: 64, items: {$ref: "#/components/schemas/SizedBlob"}}

    PastFileVersion:
      type: object
      required: [id, time, size, device, name, manifest, mtime_ns]
      properties:
        id: {$ref: "#/components/schemas/UUID"}
        time: {$ref: "#/components/schemas/Time"}
        size: {$ref: "#/components/schemas/Count"}
        device: {type: string, description: The name of the device or token}
        name: {type: string, description: That the file had then}
        manifest: {$ref: "#/components/schemas/BlobID"}
        mtime_ns: {$ref: "#/components/schemas/Nanoseconds"}
        exec: {type: boolean}
    TrashItem:
      type: object
      required: [node, path, kind, size, deleted]
      properties:
        node: {$ref: "#/components/schemas/UUID"}
        path: {$ref: "#/components/schemas/Path"}
        kind: {$ref: "#/components/schemas/Kind"}
        size: {$ref: "#/components/schemas/Count"}
        deleted: {$ref: "#/components/schemas/Time"}
    Checkpoint:
      type: object
      required: [name, seq, created]
      properties:
        name: {type: string}
        version: {$ref: "#/components/schemas/Version"}
        seq: {$ref: "#/components/schemas/Count"}
        created: {$ref: "#/components/schemas/Time"}
        cause: {type: string, enum: [burst, rewind], description: If the server made it}
