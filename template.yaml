AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Sojourn, sessions for AI agents as chat and as sandboxes.

Parameters:
  Sandboxes:
    Type: String
    Default: "on"
    AllowedValues: ["on", "off"]
    Description: Sandboxes and the pages.
  Chat:
    Type: String
    Default: "on"
    AllowedValues: ["on", "off"]
    Description: Pipes and agents.
  ApiKeys:
    Type: String
    Default: ""
    AllowedPattern: ^(ssm:/sojourn/api-keys[\w./-]*)?$
    ConstraintDescription: must be blank, or start with ssm:/sojourn/api-keys. It names a secret, and is not a key itself.
    Description: Where the API keys are, as ssm:/sojourn/api-keys. Sandboxes made with one are outside the anonymous caps.
  Anonymous:
    Type: String
    Default: "on"
    AllowedValues: ["on", "off"]
    Description: Whether anyone may make a sandbox. With off, that takes an API key.
  AlarmEmail:
    Type: String
    Default: ""
    AllowedPattern: ^(\S+@\S+)?$
    Description: Who is told of alarms. AWS first sends a link to confirm the address.
  Model:
    Type: String
    Default: bedrock:global.amazon.nova-2-lite-v1:0
    Description: provider:model_id for agents that name none.
  ModelBaseUrl:
    Type: String
    Default: ""
    Description: The server of that model, if it is not the provider's own.
  ModelApiKey:
    Type: String
    Default: ""
    AllowedPattern: ^(ssm:/sojourn/.+)?$
    Description: Where that model's key is, as ssm:/sojourn/<name>. Bedrock needs none.
  DemoToken:
    Type: String
    Default: ""
    NoEcho: true
    AllowedPattern: ^(.{20,})?$
    Description: The example pipe's token, 20 characters or more. A guided deploy needs one; without it, that pipe accepts nothing.
  PublicUrl:
    Type: String
    Default: ""
    Description: The address that callers use, if that is a proxy of yours.
  DomainName:
    Type: String
    Default: ""
    AllowedPattern: ^[a-z0-9.-]*$
    Description: A name of your own for the API. Point it at the output DomainTarget.
  CertificateArn:
    Type: String
    Default: ""
    Description: An ACM certificate for that name, in this region.
  CorsOrigins:
    Type: String
    Default: ""
    AllowedPattern: ^((\*|https?://[\w.:-]+)(, ?https?://[\w.:-]+)*)?$
    Description: Other sites whose pages may call the API, as https://a.example,https://b.example or *.
  SandboxRequestsPerSecond:
    Type: Number
    Default: 40
    MinValue: 1
    Description: The gateway's throttle for all sandbox callers together. It bounds what a flood can cost.
  ChatRequestsPerSecond:
    Type: Number
    Default: 10
    MinValue: 1
    Description: The gateway's throttle for all pipes together.
  SandboxConcurrency:
    Type: Number
    Default: 0
    MinValue: 0
    Description: The most instances that sandboxes may take of the account's quota; 0 is no cap.
  LogRetentionDays:
    Type: Number
    Default: 14
    AllowedValues: [1, 3, 7, 14, 30, 90, 365]
    Description: How long logs are kept.
  SandboxIdleSeconds:
    Type: Number
    Default: 900
    MinValue: 1
    Description: A sandbox finishes this long after its last tool call.
  SandboxMaxSeconds:
    Type: Number
    Default: 7200
    MinValue: 1
    Description: A sandbox finishes this long after it was made, at the latest.
  ChatIdleSeconds:
    Type: Number
    Default: 1800
    MinValue: 1
    Description: A chat session expires after this much silence, unless its agent says otherwise.
  ChatMaxSeconds:
    Type: Number
    Default: 2592000
    MinValue: 1
    Description: A chat session expires this long after it began, at the latest.
  ChatActiveSeconds:
    Type: Number
    Default: 300
    MinValue: 1
    Description: Silence after which an active chat session counts as idle.
  RetentionSeconds:
    Type: Number
    Default: 86400
    MinValue: 1
    Description: How long a trace stays readable after its session has finished.
  MaxCalls:
    Type: Number
    Default: 500
    MinValue: 1
    Description: Tool calls per sandbox.
  MaxResets:
    Type: Number
    Default: 100
    MinValue: 0
    Description: Resets per sandbox.
  MaxRecords:
    Type: Number
    Default: 20000
    MinValue: 1
    Description: Records per sandbox.
  MaxDataBytes:
    Type: Number
    Default: 4194304
    MinValue: 1
    Description: Bytes of records per sandbox, as compact JSON.
  MaxTraceBytes:
    Type: Number
    Default: 33554432
    MinValue: 1
    Description: Bytes of trace per sandbox, as compact JSON.
  SandboxesPerHour:
    Type: Number
    Default: 300
    MinValue: 0
    Description: New sandboxes per address and hour; 0 is off.
  CallsPerMinute:
    Type: Number
    Default: 1200
    MinValue: 0
    Description: Tool calls per address and minute, and as many other requests; 0 is off.
  DailyUnits:
    Type: Number
    Default: 3000000
    MinValue: 0
    Description: What all anonymous callers together may use per day, in about millionths of a US dollar; 0 is off.
  SenderDailyTokens:
    Type: Number
    Default: 1000000
    MinValue: 0
    Description: Model tokens per chat sender and day, unless the pipe says otherwise; 0 is off.
  PipeDailyTokens:
    Type: Number
    Default: 10000000
    MinValue: 0
    Description: Model tokens per pipe and day, unless the pipe says otherwise; 0 is off.

Rules:
  OneHalfIsOn:
    Assertions:
      - Assert: !Or [!Equals [!Ref Sandboxes, "on"], !Equals [!Ref Chat, "on"]]
        AssertDescription: Sandboxes and Chat cannot both be off.
  SomeoneCanMakeSandboxes:
    RuleCondition: !Equals [!Ref Anonymous, "off"]
    Assertions:
      - Assert: !Not [!Equals [!Ref ApiKeys, ""]]
        AssertDescription: Anonymous=off needs ApiKeys.
  DomainHasCertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs CertificateArn.

Conditions:
  HasSandboxes: !Equals [!Ref Sandboxes, "on"]
  HasChat: !Equals [!Ref Chat, "on"]
  HasChatAlone: !And [!Condition HasChat, !Not [!Condition HasSandboxes]]
  HasDomain: !And [!Not [!Equals [!Ref DomainName, ""]], !Not [!Equals [!Ref CertificateArn, ""]]]
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasConcurrencyCap: !Not [!Equals [!Ref SandboxConcurrency, "0"]]

Globals:
  Function:
    Runtime: python3.13
    Architectures: [arm64]
    Handler: app.handler
    MemorySize: 512
    Timeout: 29
    Layers: [!Ref CoreLayer]
    LoggingConfig:
      LogGroup: !Ref Logs
      LogFormat: JSON
      ApplicationLogLevel: INFO
      SystemLogLevel: WARN # Lambda's own lines for each request would add to what a flood costs.
    Environment:
      Variables:
        METRICS_NAMESPACE: !Sub Sojourn/${AWS::StackName}
        PYDANTIC_DISABLE_PLUGINS: __all__ # Or each cold start searches every package for some.
        SOJOURN_STORAGE_ENDPOINT: "" # `sam local` can only set a variable that is declared.
        SOJOURN_TABLE: !Ref Table
        SOJOURN_SANDBOX_IDLE_SECONDS: !Ref SandboxIdleSeconds
        SOJOURN_SANDBOX_MAX_SECONDS: !Ref SandboxMaxSeconds
        SOJOURN_CHAT_IDLE_SECONDS: !Ref ChatIdleSeconds
        SOJOURN_CHAT_MAX_SECONDS: !Ref ChatMaxSeconds
        SOJOURN_CHAT_ACTIVE_SECONDS: !Ref ChatActiveSeconds
        SOJOURN_RETENTION_SECONDS: !Ref RetentionSeconds
        SOJOURN_MAX_CALLS: !Ref MaxCalls
        SOJOURN_MAX_RESETS: !Ref MaxResets
        SOJOURN_MAX_RECORDS: !Ref MaxRecords
        SOJOURN_MAX_DATA_BYTES: !Ref MaxDataBytes
        SOJOURN_MAX_TRACE_BYTES: !Ref MaxTraceBytes
        SOJOURN_SANDBOXES_PER_HOUR: !Ref SandboxesPerHour
        SOJOURN_CALLS_PER_MINUTE: !Ref CallsPerMinute
        SOJOURN_DAILY_UNITS: !Ref DailyUnits
        SOJOURN_API_KEYS: !Ref ApiKeys
        SOJOURN_ANONYMOUS: !Ref Anonymous
        SOJOURN_SENDER_DAILY_TOKENS: !Ref SenderDailyTokens
        SOJOURN_PIPE_DAILY_TOKENS: !Ref PipeDailyTokens
        SOJOURN_MODEL: !Ref Model
        SOJOURN_MODEL_BASE_URL: !Ref ModelBaseUrl
        SOJOURN_MODEL_API_KEY: !Ref ModelApiKey
        SOJOURN_PUBLIC_URL: !Ref PublicUrl
        SOJOURN_CORS_ORIGINS: !Ref CorsOrigins

Resources:
  Table:
    Type: AWS::DynamoDB::Table
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: pk, AttributeType: S}
        - {AttributeName: sk, AttributeType: S}
        - {AttributeName: due, AttributeType: "N"}
        - {AttributeName: ttl, AttributeType: "N"}
      KeySchema:
        - {AttributeName: pk, KeyType: HASH}
        - {AttributeName: sk, KeyType: RANGE}
      GlobalSecondaryIndexes:
        - IndexName: due # Sparse: only what must go on time has a `due` shard.
          KeySchema:
            - {AttributeName: due, KeyType: HASH}
            - {AttributeName: ttl, KeyType: RANGE}
          Projection:
            ProjectionType: KEYS_ONLY
      TimeToLiveSpecification:
        AttributeName: ttl
        Enabled: true
      StreamSpecification:
        StreamViewType: KEYS_ONLY # Images would keep deleted content for another day.

  Queue:
    Type: AWS::SQS::Queue
    Condition: HasChat
    Properties:
      FifoQueue: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      VisibilityTimeout: 150 # The worker's timeout, and so the least that Lambda takes. Its lease is shorter.
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetters.Arn
        maxReceiveCount: 10

  DeadLetters:
    Type: AWS::SQS::Queue
    Condition: HasChat
    Properties:
      FifoQueue: true
      MessageRetentionPeriod: 1209600

  StreamFailures:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 1209600

  Api:
    Type: AWS::Serverless::HttpApi
    Properties:
      # A route stays when its half is off, and the other half answers it with 404. CloudFormation never removes a
      # route's settings from a stage, and API Gateway refuses to update a stage that has settings for a lost route.
      DefinitionBody:
        openapi: 3.0.1
        info: {title: !Ref AWS::StackName, version: "1.0"}
        x-amazon-apigateway-binary-media-types: ["*/*"] # Without it, `sam local` fails on gzip. An HTTP API needs none.
        paths:
          /:
            x-amazon-apigateway-any-method:
              responses: {}
              x-amazon-apigateway-integration:
                type: aws_proxy
                httpMethod: POST
                payloadFormatVersion: "2.0"
                uri: !If
                  - HasSandboxes
                  - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${SandboxApi.Arn}/invocations
                  - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${ChatApi.Arn}/invocations
          /{proxy+}:
            x-amazon-apigateway-any-method:
              responses: {}
              x-amazon-apigateway-integration:
                type: aws_proxy
                httpMethod: POST
                payloadFormatVersion: "2.0"
                uri: !If
                  - HasSandboxes
                  - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${SandboxApi.Arn}/invocations
                  - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${ChatApi.Arn}/invocations
          /v1/pipes/{proxy+}:
            x-amazon-apigateway-any-method:
              responses: {}
              x-amazon-apigateway-integration:
                type: aws_proxy
                httpMethod: POST
                payloadFormatVersion: "2.0"
                uri: !If
                  - HasChat
                  - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${ChatApi.Arn}/invocations
                  - !Sub arn:${AWS::Partition}:apigateway:${AWS::Region}:lambda:path/2015-03-31/functions/${SandboxApi.Arn}/invocations
      # Each half's route has a throttle of its own, so a flood of one leaves the other its share.
      RouteSettings:
        ANY /{proxy+}:
          ThrottlingRateLimit: !If [HasSandboxes, !Ref SandboxRequestsPerSecond, 1]
          ThrottlingBurstLimit: !If [HasSandboxes, 400, 10]
        ANY /v1/pipes/{proxy+}:
          ThrottlingRateLimit: !If [HasChat, !Ref ChatRequestsPerSecond, 1]
          ThrottlingBurstLimit: !If [HasChat, 200, 10]
      DefaultRouteSettings: # What is left: the start page.
        ThrottlingRateLimit: 2
        ThrottlingBurstLimit: 50

  # The functions' events grant the rest: SandboxApi's covers every path.
  ChatApiAlonePermission:
    Type: AWS::Lambda::Permission
    Condition: HasChatAlone
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ChatApi
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations:
        - {CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2}

  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties:
      ApiId: !Ref Api
      DomainName: !Ref Domain
      Stage: !Ref Api.Stage

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  CoreLayer:
    Type: AWS::Serverless::LayerVersion
    Properties:
      Description: The sojourn package and what it depends on.
      ContentUri: layers/core
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
      RetentionPolicy: Delete
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: arm64
      ContextPath: layers

  ModelsLayer:
    Type: AWS::Serverless::LayerVersion
    Condition: HasChat
    Properties:
      Description: Clients for models and tools, and Markdown, which only the worker needs.
      ContentUri: layers/models
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [arm64]
      RetentionPolicy: Delete
    Metadata:
      BuildMethod: makefile
      BuildArchitecture: arm64
      ContextPath: layers

  ConfigLayer:
    Type: AWS::Serverless::LayerVersion
    Properties:
      Description: Agents and pipes.
      ContentUri: layers/config
      RetentionPolicy: Delete

  SandboxApi:
    Type: AWS::Serverless::Function
    Condition: HasSandboxes
    Properties:
      Description: Sandboxes over MCP and REST, and the pages.
      CodeUri: functions/sandbox_api
      ReservedConcurrentExecutions: !If [HasConcurrencyCap, !Ref SandboxConcurrency, !Ref AWS::NoValue]
      MemorySize: 1024
      Layers: [!Ref ConfigLayer]
      Role: !GetAtt SandboxApiRole.Arn
      Events:
        Http:
          Type: HttpApi
          Properties:
            ApiId: !Ref Api
            Method: ANY
            Path: /{proxy+}
        Root:
          Type: HttpApi
          Properties:
            ApiId: !Ref Api
            Method: ANY
            Path: /

  ChatApi:
    Type: AWS::Serverless::Function
    Condition: HasChat
    Properties:
      Description: Verifies, records and queues chat messages.
      CodeUri: functions/chat_api
      Layers: [!Ref ConfigLayer]
      Environment:
        Variables:
          SOJOURN_QUEUE_URL: !Ref Queue
          SOJOURN_DEMO_TOKEN: !Ref DemoToken
      Role: !GetAtt ChatApiRole.Arn
      Events:
        Http:
          Type: HttpApi
          Properties:
            ApiId: !Ref Api
            Method: ANY
            Path: /v1/pipes/{proxy+}

  AgentWorker:
    Type: AWS::Serverless::Function
    Condition: HasChat
    Properties:
      Description: Runs an agent's turn for each queued message, and delivers the reply.
      CodeUri: functions/agent_worker
      Timeout: 150
      Layers: [!Ref ModelsLayer, !Ref ConfigLayer]
      Environment:
        Variables:
          SOJOURN_QUEUE_URL: !Ref Queue
      Role: !GetAtt AgentWorkerRole.Arn
      Events:
        Queued:
          Type: SQS
          Properties:
            Queue: !GetAtt Queue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  Sweeper:
    Type: AWS::Serverless::Function
    Properties:
      Description: Deletes the timers and headers that are due, days before TTL would.
      CodeUri: functions/sweeper
      Timeout: 55
      Environment:
        Variables:
          SOJOURN_DEAD_LETTERS_URL: !If [HasChat, !Ref DeadLetters, ""]
      Role: !GetAtt SweeperRole.Arn
      Events:
        EachMinute:
          Type: Schedule
          Properties:
            Schedule: rate(1 minute)

  TraceRetention:
    Type: AWS::Serverless::Function
    Properties:
      Description: Ends a session whose time is up, and queues the message of a schedule that is due.
      CodeUri: functions/trace_retention
      Timeout: 60
      Environment:
        Variables:
          SOJOURN_QUEUE_URL: !If [HasChat, !Ref Queue, ""]
      Role: !GetAtt TraceRetentionRole.Arn
      Events:
        Removed:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Table.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 25
            MaximumRetryAttempts: 8
            BisectBatchOnFunctionError: true
            FunctionResponseTypes: [ReportBatchItemFailures]
            DestinationConfig:
              OnFailure:
                Type: SQS
                Destination: !GetAtt StreamFailures.Arn
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName": ["REMOVE"], "dynamodb": {"Keys": {"sk": {"S": ["timer"]}}}}'

  Cleanup:
    Type: AWS::Serverless::Function
    Properties:
      Description: Deletes everything of a session whose header is gone.
      CodeUri: functions/cleanup
      Timeout: 300
      Role: !GetAtt CleanupRole.Arn
      Events:
        Removed:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Table.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 25
            MaximumRetryAttempts: 8
            BisectBatchOnFunctionError: true
            FunctionResponseTypes: [ReportBatchItemFailures]
            DestinationConfig:
              OnFailure:
                Type: SQS
                Destination: !GetAtt StreamFailures.Arn
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName": ["REMOVE"], "dynamodb": {"Keys": {"sk": {"S": ["head"]}}}}'

  # The roles are spelled out because SAM's own would add policies for every log group, queue and stream there is.
  LogsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - logs:CreateLogStream
              - logs:PutLogEvents
            Resource: !GetAtt Logs.Arn

  SandboxApiRole:
    Type: AWS::IAM::Role
    Condition: HasSandboxes
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogsPolicy]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                  - dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
              - Effect: Allow # This function is open to strangers, so it gets none of the other secrets.
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/sojourn/api-keys*

  ChatApiRole:
    Type: AWS::IAM::Role
    Condition: HasChat
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogsPolicy]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt Queue.Arn
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/sojourn/*

  AgentWorkerRole:
    Type: AWS::IAM::Role
    Condition: HasChat
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogsPolicy]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:BatchGetItem
                  - dynamodb:BatchWriteItem
                  - dynamodb:DeleteItem # /forget
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                  - dynamodb:UpdateItem # Token budgets
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: sqs:ChangeMessageVisibility
                Resource: !GetAtt Queue.Arn
              - Effect: Allow
                Action: ssm:GetParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:${AWS::Region}:${AWS::AccountId}:parameter/sojourn/*
              - Effect: Allow
                Action: [bedrock:InvokeModel, bedrock:InvokeModelWithResponseStream]
                Resource:
                  - !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/*
                  - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:inference-profile/*
                  - !Sub arn:${AWS::Partition}:bedrock:${AWS::Region}:${AWS::AccountId}:application-inference-profile/*
              - Effect: Allow # For the event source.
                Action:
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                Resource: !GetAtt Queue.Arn

  SweeperRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogsPolicy]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !Sub ${Table.Arn}/index/due
              - Effect: Allow
                Action: dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
              - !If
                - HasChat
                - {Effect: Allow, Action: "dynamodb:Query", Resource: !GetAtt Table.Arn}
                - !Ref AWS::NoValue
              - !If
                - HasChat
                - Effect: Allow
                  Action: ["sqs:ReceiveMessage", "sqs:ChangeMessageVisibility"]
                  Resource: !GetAtt DeadLetters.Arn
                - !Ref AWS::NoValue

  TraceRetentionRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogsPolicy]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:BatchWriteItem
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:Query
                  - dynamodb:UpdateItem
                Resource: !GetAtt Table.Arn
              - !If
                - HasChat
                - {Effect: Allow, Action: "sqs:SendMessage", Resource: !GetAtt Queue.Arn}
                - !Ref AWS::NoValue
              - Effect: Allow # This and the next are for the event source.
                Action:
                  - dynamodb:DescribeStream
                  - dynamodb:GetRecords
                  - dynamodb:GetShardIterator
                  - dynamodb:ListStreams
                Resource: !GetAtt Table.StreamArn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt StreamFailures.Arn

  CleanupRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{Effect: Allow, Action: "sts:AssumeRole", Principal: {Service: lambda.amazonaws.com}}]
      ManagedPolicyArns: [!Ref LogsPolicy]
      Policies:
        - PolicyName: own
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - dynamodb:BatchWriteItem
                  - dynamodb:DeleteItem
                  - dynamodb:GetItem
                  - dynamodb:Query
                Resource: !GetAtt Table.Arn
              - Effect: Allow # This and the next are for the event source.
                Action:
                  - dynamodb:DescribeStream
                  - dynamodb:GetRecords
                  - dynamodb:GetShardIterator
                  - dynamodb:ListStreams
                Resource: !GetAtt Table.StreamArn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt StreamFailures.Arn

  Alarms:
    Type: AWS::SNS::Topic

  AlarmMail:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties:
      TopicArn: !Ref Alarms
      Protocol: email
      Endpoint: !Ref AlarmEmail

  LoggedErrors:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref Logs
      FilterPattern: '{ $.level = "ERROR" }'
      MetricTransformations:
        - MetricNamespace: !Sub Sojourn/${AWS::StackName}
          MetricName: Errors
          MetricValue: "1"

  ErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Functions are logging errors. Search the log group for the level ERROR.
      Namespace: !Sub Sojourn/${AWS::StackName}
      MetricName: Errors
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Requests are failing, timing out, or finding no free instance.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  WorkerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasChat
    Properties:
      AlarmDescription: The worker crashed or timed out. A mistake in the config layer stops it from starting.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref AgentWorker}]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasChat
    Properties:
      AlarmDescription: A chat message could not be settled, or its reply not delivered.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  StreamFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A session was not ended or cleaned up. Its items stay until TTL takes them.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt StreamFailures.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  TraceRetentionAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Timers are handled ten minutes late or more.
      Namespace: AWS/Lambda
      MetricName: IteratorAge
      Dimensions: [{Name: FunctionName, Value: !Ref TraceRetention}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 600000
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  CleanupAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Sessions are cleaned up ten minutes late or more.
      Namespace: AWS/Lambda
      MetricName: IteratorAge
      Dimensions: [{Name: FunctionName, Value: !Ref Cleanup}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 600000
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  OverdueDeletionsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The sweeper is ten minutes behind, or has not finished a run for fifteen.
      Namespace: !Sub Sojourn/${AWS::StackName}
      MetricName: OverdueSeconds
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 600
      TreatMissingData: breaching
      AlarmActions: [!Ref Alarms]

  DailyUnitsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasSandboxes
    Properties:
      AlarmDescription: Anonymous callers can make no more sandboxes until midnight UTC. Only the reserves are left.
      Namespace: !Sub Sojourn/${AWS::StackName}
      MetricName: DailyUnitsPercent
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 100
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

  FloodAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The API has moved 5 GB in an hour. No cap covers what refused requests cost.
      Namespace: AWS/ApiGateway
      MetricName: DataProcessed
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 5000000000
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Alarms]

Outputs:
  Url:
    Description: The API's address.
    Value: !If
      - HasDomain
      - !Sub https://${DomainName}
      - !Sub https://${Api}.execute-api.${AWS::Region}.${AWS::URLSuffix}
  DomainTarget:
    Condition: HasDomain
    Description: What DomainName must be a CNAME or an alias of.
    Value: !GetAtt Domain.RegionalDomainName
  LogGroup:
    Description: All functions' logs.
    Value: !Ref Logs
  AlarmTopic:
    Description: Where alarms go.
    Value: !Ref Alarms
