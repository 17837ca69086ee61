openapi: 3.0.3
info: {title: Library, version: "1"}
paths:
  /members:
    get:
      operationId: listMembers
      tags: [members]
      parameters:
        - {name: plan, in: query, schema: {$ref: "#/components/schemas/Plan"}}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 20}}
        - {name: cursor, in: query, schema: {type: string}}
      responses:
        200:
          description: A page of members.
          content:
            application/json:
              schema:
                type: object
                required: [data, has_more]
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Member"}}
                  has_more: {type: boolean}
                  next_cursor: {type: string, nullable: true}
    post:
      operationId: createMember
      tags: [members]
      requestBody:
        content:
          application/json: {schema: {$ref: "#/components/schemas/Member"}}
      responses:
        201: {$ref: "#/components/responses/Member"}
        422: {$ref: "#/components/responses/Error"}
  /members/{member_id}:
    parameters:
      - {name: member_id, in: path, required: true, schema: {type: string}}
    get:
      operationId: getMember
      tags: [members]
      responses:
        200: {$ref: "#/components/responses/Member"}
        404: {$ref: "#/components/responses/Error"}
    patch:
      operationId: updateMember
      tags: [members]
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties: {name: {type: string}, plan: {$ref: "#/components/schemas/Plan"}}
      responses:
        200: {$ref: "#/components/responses/Member"}
    delete:
      operationId: deleteMember
      tags: [members]
      responses:
        204: {description: Deleted.}
  /members/{member_id}/holds:
    parameters:
      - {name: member_id, in: path, required: true, schema: {type: string}}
    get:
      operationId: listHolds
      tags: [holds]
      responses:
        200:
          description: The member's holds.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Hold"}}
    post:
      operationId: placeHold
      tags: [holds]
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [title]
              properties: {title: {type: string}, copies: {type: integer, default: 1}}
      responses:
        201: {$ref: "#/components/responses/Hold"}
  /members/{member_id}/holds/{hold_id}/cancel:
    post:
      operationId: cancelHold
      tags: [holds]
      parameters:
        - {name: member_id, in: path, required: true, schema: {type: string}}
        - {name: hold_id, in: path, required: true, schema: {type: integer}}
      responses:
        200: {$ref: "#/components/responses/Hold"}
  /opening-hours:
    get:
      operationId: getOpeningHours
      responses:
        200:
          description: When the library is open.
          content:
            application/json:
              schema: {type: object, properties: {opens: {type: string}, closes: {type: string}}}
              example: {opens: "09:00", closes: "18:00"}
components:
  responses:
    Member:
      description: The member.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Member"}}
    Hold:
      description: The hold.
      content:
        application/json: {schema: {$ref: "#/components/schemas/Hold"}}
    Error:
      description: What went wrong.
      content:
        application/json:
          schema:
            type: object
            properties:
              error: {type: object, properties: {status: {type: integer}, message: {type: string}}}
  schemas:
    Plan: {type: string, enum: [basic, family], default: basic}
    Member:
      type: object
      required: [id, name]
      properties:
        id: {type: string, pattern: "^mem_[0-9a-f]{8}$", readOnly: true}
        name: {type: string}
        email: {type: string, format: email}
        plan: {$ref: "#/components/schemas/Plan"}
        created_at: {type: string, format: date-time, readOnly: true}
    Hold:
      type: object
      properties:
        id: {type: integer}
        member_id: {type: string}
        title: {type: string}
        copies: {type: integer}
        status: {type: string, enum: [pending, ready, cancelled]}
