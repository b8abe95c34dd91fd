AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Hookhaven, a webhook gateway that verifies, deduplicates, queues and delivers.

# No resource has a fixed name, so several stacks can share an account. See docs/deploying.md.

Metadata:
  # W1030 tries each parameter's empty default as an ARN, although a condition or rule keeps it from use.
  cfn-lint: { config: { ignore_checks: [W1030] } }

Parameters:
  AlarmEmail:
    Description: An address to subscribe to alarms and notices. It must confirm the first mail.
    Type: String
    Default: ""
  RefusalAlarmThreshold:
    Description: Refused requests, or failed verifications, in five minutes that raise an alarm.
    Type: Number
    Default: 1
    MinValue: 1
  BacklogAlarmMessages:
    Description: Messages waiting in the queue, for fifteen minutes, that raise an alarm.
    Type: Number
    Default: 1000
    MinValue: 1
  LatencyAlarmMilliseconds:
    Description: The 90th percentile of time from receipt to completion that raises an alarm.
    Type: Number
    Default: 300000
    MinValue: 1
  FailingAlarmSeconds:
    Description: How long one delivery may keep failing before it raises an alarm.
    Type: Number
    Default: 3600
    MinValue: 1
  HeldAlarmSeconds:
    Description: How long a delivery may be held for its destination before it raises an alarm.
    Type: Number
    Default: 3600
    MinValue: 60
  LogRetentionDays:
    Description: How long logs are kept, as one of the values that CloudWatch Logs accepts.
    Type: Number
    Default: 60
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
  SavedQueries:
    Description: Whether to save Logs Insights queries for this stack.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  CloudWatchDashboard:
    Description: Whether to create a CloudWatch dashboard, which costs $3 a month beyond an account's first three.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]

  RequestsPerSecond:
    Description: The HTTP API's steady rate. Requests above it get 429.
    Type: Number
    Default: 1000
    MinValue: 1
  RequestBurst:
    Description: The HTTP API's burst.
    Type: Number
    Default: 1000
    MinValue: 1
  Architecture:
    Description: What the functions were built for. arm64 is untested.
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
  MemorySize:
    Description: Megabytes for each function. CPU comes with memory, and too little slows a cold start.
    Type: Number
    Default: 512
    MinValue: 256
    MaxValue: 10240
  ProcessorTimeout:
    Description: Seconds for one batch. It must exceed every destination's timeout by more than 3.
    Type: Number
    Default: 90
    MinValue: 5
    MaxValue: 900
  VisibilityTimeout:
    Description: Seconds before the queue offers an unsettled message again. At least ProcessorTimeout.
    Type: Number
    Default: 540
    MinValue: 5
    MaxValue: 43200
  MaxReceiveCount:
    Description: Receives of an unsettled message before the queue moves it to the dead-letter queue.
    Type: Number
    Default: 5
    MinValue: 1
    MaxValue: 1000
  ProcessorConcurrency:
    Description: The most processors at once for inbound events. At 50, DefaultProcessorConcurrency applies.
    Type: Number
    Default: 50
    AllowedValues: [2, 5, 10, 20, 50, 100, 200, 500, 1000]
  SendingConcurrency:
    Description: The most processors at once for published messages. At 50, DefaultSendingConcurrency applies.
    Type: Number
    Default: 50
    AllowedValues: [2, 5, 10, 20, 50, 100, 200, 500, 1000]

  # `hookhaven deploy` derives this group from the config and the account. An empty list grants nothing.
  DefaultProcessorConcurrency:
    Description: The most processors at once for inbound events while ProcessorConcurrency is 50.
    Type: Number
    Default: 50
    AllowedValues: [2, 5, 10, 20, 50]
  DefaultSendingConcurrency:
    Description: The most processors at once for published messages while SendingConcurrency is 50.
    Type: Number
    Default: 50
    AllowedValues: [2, 5, 10, 20, 50]
  TargetQueueArns:
    Description: The queues of `sqs` destinations.
    Type: CommaDelimitedList
    Default: ""
  TargetTopicArns:
    Description: The topics of `sns` destinations.
    Type: CommaDelimitedList
    Default: ""
  TargetBusArns:
    Description: The buses of `eventbridge` destinations.
    Type: CommaDelimitedList
    Default: ""
  TargetFunctionArns:
    Description: The functions of `lambda` destinations.
    Type: CommaDelimitedList
    Default: ""
  TargetBucketArns:
    Description: The buckets of `s3` destinations, and the keys in them.
    Type: CommaDelimitedList
    Default: ""
  # These four have no default, so that a deploy that leaves them out stops before it changes anything.
  IntakeSecretArns:
    Description: The secrets that intake may read. `hookhaven deploy --print-parameters STACK` prints these lists.
    Type: CommaDelimitedList
  ProcessorSecretArns:
    Description: The secrets that the processor may read.
    Type: CommaDelimitedList
  SweeperSecretArns:
    Description: The secrets that the sweeper may read.
    Type: CommaDelimitedList
  ApiSecretArns:
    Description: The secrets that the api function may read.
    Type: CommaDelimitedList
  IntakeDeniedSecretArns:
    Description: Exceptions to a pattern in IntakeSecretArns.
    Type: CommaDelimitedList
    Default: ""
  ProcessorDeniedSecretArns:
    Description: Exceptions to a pattern in ProcessorSecretArns.
    Type: CommaDelimitedList
    Default: ""
  SweeperDeniedSecretArns:
    Description: Exceptions to a pattern in SweeperSecretArns.
    Type: CommaDelimitedList
    Default: ""
  ApiDeniedSecretArns:
    Description: Exceptions to a pattern in ApiSecretArns.
    Type: CommaDelimitedList
    Default: ""
  IntakeReadsEncryptionKey:
    Description: Whether a source has tenants, whose secrets intake must decrypt.
    Type: String
    AllowedValues: ["true", "false"]
    Default: "false"
  DeployedNames:
    Description: The config's sources and destinations, so that the next deploy notices a removal. May be empty.
    Type: String
    Default: ""

  KmsKeyArns:
    Description: Your own KMS keys, where they encrypt a secret, a target or an adopted table or bucket.
    Type: CommaDelimitedList
    Default: ""
  ProcessorPolicyArn:
    Description: An IAM policy of your own, with the rights that your Rust handlers need.
    Type: String
    Default: ""
  LayerArns:
    Description: Up to five Lambda layers for every function, such as a monitoring agent.
    Type: CommaDelimitedList
    Default: ""
  DomainName:
    Description: A custom domain, so that the URLs that vendors hold outlive the stack.
    Type: String
    Default: ""
  CertificateArn:
    Description: The domain's ACM certificate, in this region.
    Type: String
    Default: ""
  ProcessorSubnetIds:
    Description: Private subnets for the processor. They need a NAT gateway.
    Type: CommaDelimitedList
    Default: ""
  ProcessorSecurityGroupIds:
    Description: The processor's security groups in those subnets.
    Type: CommaDelimitedList
    Default: ""

  ExistingTable:
    Description: The name of a retained or restored table to adopt.
    Type: String
    Default: ""
  ExistingBucket:
    Description: The name of the bucket that goes with that table.
    Type: String
    Default: ""
  ExistingEncryptionKey:
    Description: The ARN of the Secrets Manager secret that encrypted that table's endpoint secrets.
    Type: String
    Default: ""
  ExistingOutboxTable:
    Description: The name of an outbox table to adopt.
    Type: String
    Default: ""
  ExistingOutboxStreamArn:
    Description: That outbox table's stream. Without it, its items wait up to a minute for the sweep.
    Type: String
    Default: ""

Mappings:
  # A parameter's value is text, and the emulator takes only a number as MaximumConcurrency.
  Concurrency:
    "2": { Number: 2 }
    "5": { Number: 5 }
    "10": { Number: 10 }
    "20": { Number: 20 }
    "50": { Number: 50 }
    "100": { Number: 100 }
    "200": { Number: 200 }
    "500": { Number: 500 }
    "1000": { Number: 1000 }

Rules:
  DomainHasCertificate:
    RuleCondition: !Not [!Equals [!Ref DomainName, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref CertificateArn, ""]]
        AssertDescription: DomainName needs CertificateArn.
  SubnetsHaveSecurityGroups:
    RuleCondition: !Not [{ Fn::Contains: [!Ref ProcessorSubnetIds, ""] }]
    Assertions:
      - Assert: !Not [{ Fn::Contains: [!Ref ProcessorSecurityGroupIds, ""] }]
        AssertDescription: ProcessorSubnetIds needs ProcessorSecurityGroupIds.
  AdoptedTableKeepsItsBodiesAndKey:
    RuleCondition: !Not [!Equals [!Ref ExistingTable, ""]]
    Assertions:
      - Assert: !Not [!Equals [!Ref ExistingBucket, ""]]
        AssertDescription: ExistingTable needs ExistingBucket, which holds its large bodies.
      - Assert: !Not [!Equals [!Ref ExistingEncryptionKey, ""]]
        AssertDescription: ExistingTable needs ExistingEncryptionKey, which decrypts its endpoint secrets.

Conditions:
  HasAlarmEmail: !Not [!Equals [!Ref AlarmEmail, ""]]
  HasSavedQueries: !Equals [!Ref SavedQueries, "true"]
  HasDashboard: !Equals [!Ref CloudWatchDashboard, "true"]
  HasOwnConcurrency: !Not [!Equals [!Ref ProcessorConcurrency, "50"]]
  HasOwnSendingConcurrency: !Not [!Equals [!Ref SendingConcurrency, "50"]]
  HasTargetQueues: !Not [!Equals [!Select [0, !Ref TargetQueueArns], ""]]
  HasTargetTopics: !Not [!Equals [!Select [0, !Ref TargetTopicArns], ""]]
  HasTargetBuses: !Not [!Equals [!Select [0, !Ref TargetBusArns], ""]]
  HasTargetFunctions: !Not [!Equals [!Select [0, !Ref TargetFunctionArns], ""]]
  HasTargetBuckets: !Not [!Equals [!Select [0, !Ref TargetBucketArns], ""]]
  HasIntakeSecrets: !Not [!Equals [!Select [0, !Ref IntakeSecretArns], ""]]
  HasProcessorSecrets: !Not [!Equals [!Select [0, !Ref ProcessorSecretArns], ""]]
  HasSweeperSecrets: !Not [!Equals [!Select [0, !Ref SweeperSecretArns], ""]]
  HasApiSecrets: !Not [!Equals [!Select [0, !Ref ApiSecretArns], ""]]
  HasIntakeDeniedSecrets: !Not [!Equals [!Select [0, !Ref IntakeDeniedSecretArns], ""]]
  HasProcessorDeniedSecrets: !Not [!Equals [!Select [0, !Ref ProcessorDeniedSecretArns], ""]]
  HasSweeperDeniedSecrets: !Not [!Equals [!Select [0, !Ref SweeperDeniedSecretArns], ""]]
  HasApiDeniedSecrets: !Not [!Equals [!Select [0, !Ref ApiDeniedSecretArns], ""]]
  HasTenantSources: !Equals [!Ref IntakeReadsEncryptionKey, "true"]
  HasDeployedNames: !Not [!Equals [!Ref DeployedNames, ""]]
  HasKmsKeys: !Not [!Equals [!Select [0, !Ref KmsKeyArns], ""]]
  HasProcessorPolicy: !Not [!Equals [!Ref ProcessorPolicyArn, ""]]
  HasLayers: !Not [!Equals [!Select [0, !Ref LayerArns], ""]]
  HasDomain: !Not [!Equals [!Ref DomainName, ""]]
  InVpc: !Not [!Equals [!Select [0, !Ref ProcessorSubnetIds], ""]]
  NewTable: !Equals [!Ref ExistingTable, ""]
  NewBucket: !Equals [!Ref ExistingBucket, ""]
  NewEncryptionKey: !Equals [!Ref ExistingEncryptionKey, ""]
  NewOutbox: !Equals [!Ref ExistingOutboxTable, ""]
  HasOutboxStream: !Or [!Condition NewOutbox, !Not [!Equals [!Ref ExistingOutboxStreamArn, ""]]]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    MemorySize: !Ref MemorySize
    Layers: !If [HasLayers, !Ref LayerArns, !Ref AWS::NoValue]
    # One log group for all four, so that one query tells an event's story.
    LoggingConfig: { LogGroup: !Ref Logs }
    Environment:
      Variables:
        HOOKHAVEN_STACK: !Ref AWS::StackName
        HOOKHAVEN_TABLE: !If [NewTable, !Ref Table, !Ref ExistingTable]
        HOOKHAVEN_BUCKET: !If [NewBucket, !Ref Bucket, !Ref ExistingBucket]
        HOOKHAVEN_OUTBOX_TABLE: !If [NewOutbox, !Ref Outbox, !Ref ExistingOutboxTable]
        HOOKHAVEN_ENCRYPTION_KEY: !If [NewEncryptionKey, !GetAtt EncryptionKey.Id, !Ref ExistingEncryptionKey]
        HOOKHAVEN_QUEUE_URL: !Ref Queue
        HOOKHAVEN_SENDING_QUEUE_URL: !Ref SendingQueue
        HOOKHAVEN_DLQ_URL: !Ref DeadLetterQueue
        HOOKHAVEN_TOPIC_ARN: !Ref AlarmTopic
        HOOKHAVEN_PROCESSOR_CONCURRENCY: !If [HasOwnConcurrency, !Ref ProcessorConcurrency, !Ref DefaultProcessorConcurrency]
        HOOKHAVEN_SENDING_CONCURRENCY: !If [HasOwnSendingConcurrency, !Ref SendingConcurrency, !Ref DefaultSendingConcurrency]

Resources:
  # ---- Storage, which outlives the stack

  Table:
    Type: AWS::DynamoDB::Table
    Condition: NewTable
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: work_pk, AttributeType: S }
        - { AttributeName: work_at, AttributeType: S }
        - { AttributeName: list_pk, AttributeType: S }
        - { AttributeName: list_at, AttributeType: S }
        - { AttributeName: group_pk, AttributeType: S }
        - { AttributeName: group_at, AttributeType: S }
      KeySchema: [{ AttributeName: pk, KeyType: HASH }, { AttributeName: sk, KeyType: RANGE }]
      GlobalSecondaryIndexes:
        - IndexName: work
          KeySchema: [{ AttributeName: work_pk, KeyType: HASH }, { AttributeName: work_at, KeyType: RANGE }]
          Projection: { ProjectionType: KEYS_ONLY }
        - IndexName: list
          KeySchema: [{ AttributeName: list_pk, KeyType: HASH }, { AttributeName: list_at, KeyType: RANGE }]
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [tag] }
        - IndexName: group
          KeySchema: [{ AttributeName: group_pk, KeyType: HASH }, { AttributeName: group_at, KeyType: RANGE }]
          Projection: { ProjectionType: INCLUDE, NonKeyAttributes: [tag] }
      TimeToLiveSpecification: { AttributeName: ttl, Enabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      SSESpecification: { SSEEnabled: true }

  Outbox:
    Type: AWS::DynamoDB::Table
    Condition: NewOutbox
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{ AttributeName: pk, AttributeType: S }]
      KeySchema: [{ AttributeName: pk, KeyType: HASH }]
      StreamSpecification: { StreamViewType: NEW_IMAGE }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }
      SSESpecification: { SSEEnabled: true }

  # Not versioned, so that an erased body is gone. A body's prefix fixes its life in days.
  Bucket:
    Type: AWS::S3::Bucket
    Condition: NewBucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 } }]
      PublicAccessBlockConfiguration:
        { BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true }
      LifecycleConfiguration:
        Rules:
          - { Prefix: bodies/15/, ExpirationInDays: 15, Status: Enabled }
          - { Prefix: bodies/45/, ExpirationInDays: 45, Status: Enabled }
          - { Prefix: bodies/100/, ExpirationInDays: 100, Status: Enabled }
          - { Prefix: bodies/200/, ExpirationInDays: 200, Status: Enabled }
          - { Prefix: bodies/400/, ExpirationInDays: 400, Status: Enabled }

  EncryptionKey:
    Type: AWS::SecretsManager::Secret
    Condition: NewEncryptionKey
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Description: !Sub Encrypts the endpoint secrets in the table of ${AWS::StackName}. Never change or rotate it.
      # Any edit here generates a new key, and the table's endpoint secrets become unreadable.
      GenerateSecretString: { PasswordLength: 64, ExcludePunctuation: true }

  # ---- Queues, topic and logs

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: !Ref VisibilityTimeout
      MessageRetentionPeriod: 345600
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: !Ref MaxReceiveCount }

  # Published messages have a queue and processors of their own, so that sending cannot delay receiving.
  SendingQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: !Ref VisibilityTimeout
      MessageRetentionPeriod: 345600
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: !Ref MaxReceiveCount }

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  # Not encrypted: CloudWatch cannot publish to a topic under SNS's own key, and no body comes here.
  AlarmTopic:
    Type: AWS::SNS::Topic

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties: { TopicArn: !Ref AlarmTopic, Protocol: email, Endpoint: !Ref AlarmEmail }

  Logs:
    Type: AWS::Logs::LogGroup
    Properties: { RetentionInDays: !Ref LogRetentionDays }

  # ---- Functions
  #
  # Only `hookhaven deploy` creates a CodeUri folder, and `sam build` replaces the path. So a
  # `sam deploy` after a failed build stops, and does not upload source code as a function.

  Intake:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, ProjectRootDirectory: scripts/sam, WorkingDirectory: . }
    Properties:
      Description: Verifies, stores and queues webhooks.
      CodeUri: packages/intake
      Role: !GetAtt IntakeRole.Arn
      # It answers within seconds. An attempt for `reply_from` can go on afterwards, for its destination's timeout.
      Timeout: 80

  Processor:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, ProjectRootDirectory: scripts/sam, WorkingDirectory: . }
    Properties:
      Description: Routes events and attempts deliveries.
      CodeUri: packages/processor
      Role: !GetAtt ProcessorRole.Arn
      Timeout: !Ref ProcessorTimeout
      # A retry is a message to its own queue, which Lambda would stop as a loop after 16 turns.
      RecursiveLoop: Allow
      VpcConfig: !If
        - InVpc
        - { SubnetIds: !Ref ProcessorSubnetIds, SecurityGroupIds: !Ref ProcessorSecurityGroupIds }
        - !Ref AWS::NoValue

  Sweeper:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, ProjectRootDirectory: scripts/sam, WorkingDirectory: . }
    Properties:
      Description: Wakes due work, relays the outbox and reconciles with vendors.
      CodeUri: packages/sweeper
      Role: !GetAtt SweeperRole.Arn
      Timeout: 55
      # The next scheduled run is the retry.
      EventInvokeConfig: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 }
      Events:
        Sweep:
          Type: Schedule
          Properties: { Schedule: rate(1 minute) }
        Reconcile:
          Type: Schedule
          Properties: { Schedule: rate(5 minutes), Input: '{"job":"reconcile"}' }

  Api:
    Type: AWS::Serverless::Function
    Metadata: { BuildMethod: makefile, ProjectRootDirectory: scripts/sam, WorkingDirectory: . }
    Properties:
      Description: Serves the API, the console and the portal.
      CodeUri: packages/api
      Role: !GetAtt ApiRole.Arn
      Timeout: 29
      Environment:
        Variables:
          HOOKHAVEN_PROCESSOR_FUNCTION: !Ref Processor
          HOOKHAVEN_PROCESSOR_TIMEOUT: !Ref ProcessorTimeout
          HOOKHAVEN_VISIBILITY_TIMEOUT: !Ref VisibilityTimeout
          HOOKHAVEN_SELFTEST_QUEUE_URL: !Ref SelftestQueue

  QueueToProcessor:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt Queue.Arn
      FunctionName: !Ref Processor
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig:
        MaximumConcurrency: !If
          - HasOwnConcurrency
          - !FindInMap [Concurrency, !Ref ProcessorConcurrency, Number]
          - !FindInMap [Concurrency, !Ref DefaultProcessorConcurrency, Number]

  SendingQueueToProcessor:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      EventSourceArn: !GetAtt SendingQueue.Arn
      FunctionName: !Ref Processor
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig:
        MaximumConcurrency: !If
          - HasOwnSendingConcurrency
          - !FindInMap [Concurrency, !Ref SendingConcurrency, Number]
          - !FindInMap [Concurrency, !Ref DefaultSendingConcurrency, Number]

  # The stream only makes the relay prompt. Each sweep scans the outbox, so a dropped record loses nothing.
  OutboxToSweeper:
    Type: AWS::Lambda::EventSourceMapping
    Condition: HasOutboxStream
    Properties:
      EventSourceArn: !If [NewOutbox, !GetAtt Outbox.StreamArn, !Ref ExistingOutboxStreamArn]
      FunctionName: !Ref Sweeper
      StartingPosition: LATEST
      MaximumRetryAttempts: 1
      FilterCriteria: { Filters: [{ Pattern: '{"eventName":["INSERT","MODIFY"]}' }] }

  # ---- Rights. SAM's generated roles reach every queue, stream and log group, so these are written out.
  #
  # On AWS, an SQS action with a star matches only itself. The emulator counts batch calls as other actions.

  # What all four functions need: log, store an event and queue it.
  BasePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt Logs.Arn }
          - Effect: Allow
            Action: [sqs:SendMessage*, sqs:GetQueueAttributes]
            Resource: [!GetAtt Queue.Arn, !GetAtt SendingQueue.Arn]
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:UpdateItem]
            Resource: !Sub
              - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
              - Name: !If [NewTable, !Ref Table, !Ref ExistingTable]
          - Effect: Allow
            Action: [s3:PutObject, s3:DeleteObject]
            Resource: !Sub
              - arn:${AWS::Partition}:s3:::${Name}/bodies/*
              - Name: !If [NewBucket, !Ref Bucket, !Ref ExistingBucket]
          - !If
            - HasKmsKeys
            - Effect: Allow
              Action: [kms:Decrypt, kms:GenerateDataKey]
              Resource: !Ref KmsKeyArns
              Condition: { StringLike: { kms:ViaService: "*.amazonaws.com" } }
            - !Ref AWS::NoValue

  # What all but intake need: read back what is stored, and publish notices.
  WorkerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: sns:Publish, Resource: !Ref AlarmTopic }
          - Effect: Allow
            Action: [dynamodb:Query, dynamodb:DeleteItem]
            Resource:
              - !Sub
                - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                - Name: !If [NewTable, !Ref Table, !Ref ExistingTable]
              - !Sub
                - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}/index/*
                - Name: !If [NewTable, !Ref Table, !Ref ExistingTable]
          # Without ListBucket, S3 answers 403 for an erased or expired body, which looks like an outage.
          - Effect: Allow
            Action: [s3:GetObject, s3:ListBucket]
            Resource:
              - !Sub ["arn:${AWS::Partition}:s3:::${Name}", Name: !If [NewBucket, !Ref Bucket, !Ref ExistingBucket]]
              - !Sub ["arn:${AWS::Partition}:s3:::${Name}/bodies/*", Name: !If [NewBucket, !Ref Bucket, !Ref ExistingBucket]]

  # Each function reads only its own secrets. A long list needs all the room of a managed policy.
  IntakeSecretsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasIntakeSecrets
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ssm:GetParameter, ssm:GetParameters, secretsmanager:GetSecretValue]
            Resource: !Ref IntakeSecretArns
          - !If
            - HasIntakeDeniedSecrets
            - { Effect: Deny, Action: [ssm:GetParameter, ssm:GetParameters], Resource: !Ref IntakeDeniedSecretArns }
            - !Ref AWS::NoValue

  ProcessorSecretsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasProcessorSecrets
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ssm:GetParameter, ssm:GetParameters, secretsmanager:GetSecretValue]
            Resource: !Ref ProcessorSecretArns
          - !If
            - HasProcessorDeniedSecrets
            - { Effect: Deny, Action: [ssm:GetParameter, ssm:GetParameters], Resource: !Ref ProcessorDeniedSecretArns }
            - !Ref AWS::NoValue

  SweeperSecretsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasSweeperSecrets
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ssm:GetParameter, ssm:GetParameters, secretsmanager:GetSecretValue]
            Resource: !Ref SweeperSecretArns
          - !If
            - HasSweeperDeniedSecrets
            - { Effect: Deny, Action: [ssm:GetParameter, ssm:GetParameters], Resource: !Ref SweeperDeniedSecretArns }
            - !Ref AWS::NoValue

  ApiSecretsPolicy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasApiSecrets
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [ssm:GetParameter, ssm:GetParameters, secretsmanager:GetSecretValue]
            Resource: !Ref ApiSecretArns
          - !If
            - HasApiDeniedSecrets
            - { Effect: Deny, Action: [ssm:GetParameter, ssm:GetParameters], Resource: !Ref ApiDeniedSecretArns }
            - !Ref AWS::NoValue

  IntakeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !If [HasIntakeSecrets, !Ref IntakeSecretsPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: receive
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # For a delivery that intake attempts itself, to relay its reply.
              - { Effect: Allow, Action: sqs:SendMessage*, Resource: !GetAtt DeadLetterQueue.Arn }
              - !If
                - HasTenantSources
                - Effect: Allow
                  Action: secretsmanager:GetSecretValue
                  Resource: !If [NewEncryptionKey, !GetAtt EncryptionKey.Id, !Ref ExistingEncryptionKey]
                - !Ref AWS::NoValue

  ProcessorRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !Ref WorkerPolicy
        - !If [HasProcessorSecrets, !Ref ProcessorSecretsPolicy, !Ref AWS::NoValue]
        - !If [HasProcessorPolicy, !Ref ProcessorPolicyArn, !Ref AWS::NoValue]
        - !If [InVpc, !Sub "arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole", !Ref AWS::NoValue]
      Policies:
        - PolicyName: deliver
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage*, sqs:ChangeMessageVisibility*, sqs:GetQueueAttributes]
                Resource: [!GetAtt Queue.Arn, !GetAtt SendingQueue.Arn]
              - { Effect: Allow, Action: sqs:SendMessage*, Resource: !GetAtt DeadLetterQueue.Arn }
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If [NewEncryptionKey, !GetAtt EncryptionKey.Id, !Ref ExistingEncryptionKey]
              # The second action of each target lets `hookhaven doctor` see that it exists.
              - !If
                - HasTargetQueues
                - { Effect: Allow, Action: [sqs:SendMessage*, sqs:GetQueueUrl], Resource: !Ref TargetQueueArns }
                - !Ref AWS::NoValue
              - !If
                - HasTargetTopics
                - { Effect: Allow, Action: [sns:Publish, sns:GetTopicAttributes], Resource: !Ref TargetTopicArns }
                - !Ref AWS::NoValue
              - !If
                - HasTargetBuses
                - { Effect: Allow, Action: [events:PutEvents, events:DescribeEventBus], Resource: !Ref TargetBusArns }
                - !Ref AWS::NoValue
              - !If
                - HasTargetFunctions
                - { Effect: Allow, Action: lambda:InvokeFunction, Resource: !Ref TargetFunctionArns }
                - !Ref AWS::NoValue
              - !If
                - HasTargetBuckets
                - { Effect: Allow, Action: [s3:PutObject, s3:GetBucketLocation], Resource: !Ref TargetBucketArns }
                - !Ref AWS::NoValue

  SweeperRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !Ref WorkerPolicy
        - !If [HasSweeperSecrets, !Ref SweeperSecretsPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: sweep
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:SendMessage*, sqs:ReceiveMessage, sqs:DeleteMessage*, sqs:ChangeMessageVisibility*, sqs:GetQueueAttributes]
                Resource: !GetAtt DeadLetterQueue.Arn
              # It keys the fingerprint by which the sweeper notices that a source's secrets have changed.
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If [NewEncryptionKey, !GetAtt EncryptionKey.Id, !Ref ExistingEncryptionKey]
              - Effect: Allow
                Action: [dynamodb:Scan, dynamodb:DeleteItem]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [NewOutbox, !Ref Outbox, !Ref ExistingOutboxTable]
              - !If
                - HasOutboxStream
                - Effect: Allow
                  Action: [dynamodb:DescribeStream, dynamodb:GetRecords, dynamodb:GetShardIterator, dynamodb:ListStreams]
                  Resource: !If [NewOutbox, !GetAtt Outbox.StreamArn, !Ref ExistingOutboxStreamArn]
                - !Ref AWS::NoValue

  ApiRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref BasePolicy
        - !Ref WorkerPolicy
        - !If [HasApiSecrets, !Ref ApiSecretsPolicy, !Ref AWS::NoValue]
      Policies:
        - PolicyName: operate
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage*, sqs:ChangeMessageVisibility*, sqs:GetQueueAttributes]
                Resource: !GetAtt DeadLetterQueue.Arn
              - { Effect: Allow, Action: sns:GetTopicAttributes, Resource: !Ref AlarmTopic }
              - { Effect: Allow, Action: [sqs:ReceiveMessage, sqs:DeleteMessage], Resource: !GetAtt SelftestQueue.Arn }
              - Effect: Allow
                Action: [dynamodb:DescribeTimeToLive, dynamodb:DescribeContinuousBackups]
                Resource: !Sub
                  - arn:${AWS::Partition}:dynamodb:${AWS::Region}:${AWS::AccountId}:table/${Name}
                  - Name: !If [NewTable, !Ref Table, !Ref ExistingTable]
              - { Effect: Allow, Action: lambda:InvokeFunction, Resource: !GetAtt Processor.Arn }
              # It gives the account's limits and totals, and IAM has no resource for it.
              - { Effect: Allow, Action: lambda:GetAccountSettings, Resource: "*" }
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !If [NewEncryptionKey, !GetAtt EncryptionKey.Id, !Ref ExistingEncryptionKey]

  # ---- Front door

  HttpApi:
    Type: AWS::ApiGatewayV2::Api
    Properties: { Name: !Ref AWS::StackName, ProtocolType: HTTP }

  Stage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref HttpApi
      StageName: $default
      AutoDeploy: true
      DefaultRouteSettings: { ThrottlingRateLimit: !Ref RequestsPerSecond, ThrottlingBurstLimit: !Ref RequestBurst }
      # No path, query or header is logged, since each can hold a token.
      AccessLogSettings:
        DestinationArn: !GetAtt AccessLogs.Arn
        Format: !Sub >-
          {"stack":"${AWS::StackName}","request_id":"$context.requestId","address":"$context.identity.sourceIp",
          "method":"$context.httpMethod","route":"$context.routeKey","status":"$context.status",
          "function_status":"$context.integration.status","error":"$context.error.responseType",
          "milliseconds":"$context.responseLatency"}

  # Under this prefix, API Gateway's right to write does not use up the account's one small log policy.
  AccessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/vendedlogs/${AWS::StackName}/access
      RetentionInDays: !Ref LogRetentionDays

  ApiGatewayRefusals:
    Type: AWS::Logs::MetricFilter
    Properties:
      LogGroupName: !Ref AccessLogs
      FilterPattern: '{ $.status = "4*" && $.function_status = "-" }'
      MetricTransformations:
        - MetricNamespace: Hookhaven
          MetricName: ApiGatewayRefusals
          MetricValue: "1"
          Dimensions: [{ Key: Stack, Value: $.stack }]

  IntakeIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties: { ApiId: !Ref HttpApi, IntegrationType: AWS_PROXY, IntegrationUri: !GetAtt Intake.Arn, PayloadFormatVersion: "2.0" }

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties: { ApiId: !Ref HttpApi, IntegrationType: AWS_PROXY, IntegrationUri: !GetAtt Api.Arn, PayloadFormatVersion: "2.0" }

  SourceRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, RouteKey: "ANY /in/{proxy+}", Target: !Sub "integrations/${IntakeIntegration}" }

  # Routes are literal, so this is how a mistyped URL such as //in/stripe reaches its source.
  DefaultRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, RouteKey: $default, Target: !Sub "integrations/${IntakeIntegration}" }

  HealthRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, RouteKey: GET /healthz, Target: !Sub "integrations/${IntakeIntegration}" }

  ApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, RouteKey: "ANY /api/{proxy+}", Target: !Sub "integrations/${ApiIntegration}" }

  RootRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, RouteKey: GET /, Target: !Sub "integrations/${ApiIntegration}" }

  ConsoleRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, RouteKey: GET /console, Target: !Sub "integrations/${ApiIntegration}" }

  ConsoleFilesRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, RouteKey: "GET /console/{proxy+}", Target: !Sub "integrations/${ApiIntegration}" }

  PortalRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties: { ApiId: !Ref HttpApi, RouteKey: GET /portal, Target: !Sub "integrations/${ApiIntegration}" }

  IntakePermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Intake
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Api
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

  Domain:
    Type: AWS::ApiGatewayV2::DomainName
    Condition: HasDomain
    Properties:
      DomainName: !Ref DomainName
      DomainNameConfigurations: [{ CertificateArn: !Ref CertificateArn, EndpointType: REGIONAL, SecurityPolicy: TLS_1_2 }]

  DomainMapping:
    Type: AWS::ApiGatewayV2::ApiMapping
    Condition: HasDomain
    Properties: { ApiId: !Ref HttpApi, DomainName: !Ref Domain, Stage: !Ref Stage }

  # ---- Alarms. Each has a section in docs/runbook.md.

  IntakeErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Intake answered 503, and some vendors drop a subscription that keeps failing. Run `hookhaven doctor`; an unset
        secret is the usual cause. See docs/runbook.md#intakeerrors
      Namespace: Hookhaven
      MetricName: IntakeErrors
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ServerErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The HTTP API answered 5xx, perhaps before a function ran. Check the functions' errors and throttles in
        Lambda's metrics. See docs/runbook.md#servererrors
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{ Name: ApiId, Value: !Ref HttpApi }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  IntakeThrottledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The table or the queue is throttling, so intake answered 429. Check the table's throughput limits, then
        reconcile. See docs/runbook.md#intakethrottled
      Namespace: Hookhaven
      MetricName: IntakeThrottled
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ApiGatewayRefusalsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        API Gateway refused requests before any function saw them, so they were not kept. Run the saved query
        `access`. See docs/runbook.md#apigatewayrefusals
      Namespace: Hookhaven
      MetricName: ApiGatewayRefusals
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref RefusalAlarmThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ClientErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The HTTP API answered many requests with 4xx. If intake logged few refusals, the stage is throttling: raise
        RequestsPerSecond. See docs/runbook.md#clienterrors
      Namespace: AWS/ApiGateway
      MetricName: 4xx
      Dimensions: [{ Name: ApiId, Value: !Ref HttpApi }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 100
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  RefusedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Intake refused requests for their address, their size or a missing id. Run `hookhaven refused list`, and the
        saved query `refused` for those that were not kept. See docs/runbook.md#refused
      Namespace: Hookhaven
      MetricName: Refused
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref RefusalAlarmThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  RefusedWaitingAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Authentic requests were refused, and only you can let them through. Run `hookhaven refused list`, then
        `hookhaven refused retry`. See docs/runbook.md#refusedwaiting
      Namespace: Hookhaven
      MetricName: RefusedWaiting
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  VerificationFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Signatures failed to verify. If the vendor sent them, the secret is wrong: set it with `hookhaven secret set`.
        `hookhaven refused list` diagnoses each request. See docs/runbook.md#verificationfailures
      Namespace: Hookhaven
      MetricName: VerificationFailures
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref RefusalAlarmThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  DeadDeliveriesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        A delivery has just died. Read why with `hookhaven dead list`, fix the cause, then `hookhaven replay --dead`.
        See docs/runbook.md#deaddeliveries
      Namespace: Hookhaven
      MetricName: DeadDeliveries
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The dead-letter queue is not empty. Replay or dismiss what `hookhaven dead list` shows. See
        docs/runbook.md#deadletters
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  DeadLettersInFlightAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Something keeps receiving dead letters, which hides them from the depth alarm. Replay or dismiss what
        `hookhaven dead list` shows. See docs/runbook.md#deadletters
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesNotVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName }]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  LongFailureAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        A delivery has been failing for long, and will die when its retries run out. Find the destination with
        `hookhaven status`. See docs/runbook.md#longfailure
      Namespace: Hookhaven
      MetricName: OldestFailingSeconds
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref FailingAlarmSeconds
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  LongHoldAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        A delivery has been held for long by a pause, a breaker or a limit. Find the destination with
        `hookhaven status`. See docs/runbook.md#longhold
      Namespace: Hookhaven
      MetricName: OldestHeldSeconds
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref HeldAlarmSeconds
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  MissingFieldsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        A filter, order or dedupe rule reads a field that recent events lack. Find it with
        `hookhaven status`. See docs/runbook.md#missingfields
      Namespace: Hookhaven
      MetricName: MissingFields
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  FailureRateAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Half of all attempts are failing. Find the destination with `hookhaven status`, and the event type in the
        metric FailedAttempts. See docs/runbook.md#failurerate
      Namespace: Hookhaven
      MetricName: FailedAttempts
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Average
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 0.5
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  DestinationsPausedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        A destination is paused, and its deliveries are held. When it is ready, run `hookhaven resume NAME`. See
        docs/runbook.md#destinationspaused
      Namespace: Hookhaven
      MetricName: DestinationsPaused
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  LatencyAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Events take long from receipt to completion. Look for retries, a rate limit or a backlog with `hookhaven
        status`. See docs/runbook.md#latency
      Namespace: Hookhaven
      MetricName: DeliveryLatency
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      ExtendedStatistic: p90
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref LatencyAlarmMilliseconds
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  BacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Messages arrive faster than the processor settles them. Check that Lambda is not throttling it, then raise
        ProcessorConcurrency. See docs/runbook.md#backlog
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt Queue.QueueName }]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref BacklogAlarmMessages
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  SendingBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Published messages arrive faster than the processor settles them. Raise
        SendingConcurrency. See docs/runbook.md#backlog
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt SendingQueue.QueueName }]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 3
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: !Ref BacklogAlarmMessages
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  OverdueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Work that was due ten minutes ago has not been done. Check the processor's errors and the backlog, then run
        `hookhaven audit`. See docs/runbook.md#overdue
      Namespace: Hookhaven
      MetricName: OldestOverdueSeconds
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 600
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  IntakeCrashesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The intake function crashed or timed out. Run the saved query `errors`, and roll back if a deploy came just
        before. See docs/runbook.md#crashes
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Intake }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ProcessorCrashesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The processor function crashed or timed out. Run the saved query `errors`, and roll back if a deploy came just
        before. See docs/runbook.md#crashes
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Processor }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  SweeperCrashesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The sweeper function crashed or timed out. Run the saved query `errors`, and roll back if a deploy came just
        before. See docs/runbook.md#crashes
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Sweeper }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ApiCrashesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The api function crashed or timed out. Run the saved query `errors`, and roll back if a deploy came just
        before. See docs/runbook.md#crashes
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Api }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  SweeperStoppedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The sweeper has stopped, so long retries wait and several other alarms are blind. Run `hookhaven doctor`. See
        docs/runbook.md#sweeperstopped
      Namespace: Hookhaven
      MetricName: SweeperHeartbeat
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 5
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]
      # A new stack has no heartbeat yet.
      WarmUpConfiguration: { WarmUpPeriodDurationInMinutes: 10 }

  JobFailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        One of the sweeper's jobs keeps failing. Run the saved query `errors` for the job and the cause. See
        docs/runbook.md#jobfailures
      Namespace: Hookhaven
      MetricName: JobFailures
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  NewerFormatAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        The table or queue holds work from a newer Hookhaven, which this one leaves pending. Deploy the newer version
        again. See docs/runbook.md#newerformat
      Namespace: Hookhaven
      MetricName: NewerFormat
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  SilentSourceAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        A source has sent less than its `expect` rule asks. `hookhaven status` names it; check the webhook at the
        vendor. See docs/runbook.md#silentsource
      Namespace: Hookhaven
      MetricName: SilentRules
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  ReconciliationAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Reconciling with a vendor is failing, so missed events stay missed. Run `hookhaven reconcile SOURCE --dry-run`
        for the cause. See docs/runbook.md#reconciliation
      Namespace: Hookhaven
      MetricName: FailingReconciliations
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  MissingSubscriptionsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Shopify no longer has an expected subscription. Create it again, then run `hookhaven reconcile SOURCE`. See
        docs/runbook.md#missingsubscriptions
      Namespace: Hookhaven
      MetricName: MissingSubscriptions
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  MalformedOutboxAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        An outbox item cannot be published. Run the saved query `errors` for its key, then correct or delete it. See
        docs/runbook.md#malformedoutbox
      Namespace: Hookhaven
      MetricName: MalformedOutboxItems
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref AlarmTopic]
      OKActions: [!Ref AlarmTopic]

  # ---- Where `hookhaven selftest` sees that metrics arrive and that alarms are announced

  SelftestAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: >-
        Someone ran `hookhaven selftest`. This alarm notifies nobody, and ends by itself. See docs/runbook.md#selftest
      Namespace: Hookhaven
      MetricName: Selftests
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 60
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref SelftestTopic]
      OKActions: [!Ref SelftestTopic]

  SelftestTopic:
    Type: AWS::SNS::Topic

  SelftestQueue:
    Type: AWS::SQS::Queue
    Properties: { SqsManagedSseEnabled: true, MessageRetentionPeriod: 3600 }

  SelftestQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref SelftestQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: sns.amazonaws.com }
            Action: sqs:SendMessage
            Resource: !GetAtt SelftestQueue.Arn
            Condition: { ArnEquals: { aws:SourceArn: [!Ref SelftestTopic, !Ref AlarmTopic] } }

  SelftestSubscription:
    Type: AWS::SNS::Subscription
    Properties: { TopicArn: !Ref SelftestTopic, Protocol: sqs, Endpoint: !GetAtt SelftestQueue.Arn, RawMessageDelivery: true }

  SelftestAlarmSubscription:
    Type: AWS::SNS::Subscription
    Properties: { TopicArn: !Ref AlarmTopic, Protocol: sqs, Endpoint: !GetAtt SelftestQueue.Arn, RawMessageDelivery: true }

  # ---- Dashboard and saved queries

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["Hookhaven", "Accepted", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "Duplicates", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "RepliesDropped", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "VerificationFailures", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "Refused", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "RefusedKept", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "RefusedNotKept", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "RefusedRecovered", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "IntakeThrottled", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "IntakeErrors", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Accepted, by source", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              [{"expression": "SEARCH('{Hookhaven,Stack,Source} Stack=\"${AWS::StackName}\" MetricName=\"Accepted\"', 'Sum')", "id": "each"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Verification failures, by source", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              [{"expression": "SEARCH('{Hookhaven,Stack,Source} Stack=\"${AWS::StackName}\" MetricName=\"VerificationFailures\"', 'Sum')", "id": "each"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Deliveries", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["Hookhaven", "Delivered", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "FailedAttempts", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "DeadDeliveries", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "Superseded", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "Ignored", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "EndpointDeliveries", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "FailedEndpointAttempts", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "DeadEndpointDeliveries", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Failure rate, by destination", "region": "${AWS::Region}", "stat": "Average", "metrics": [
              [{"expression": "SEARCH('{Hookhaven,Stack,Destination} Stack=\"${AWS::StackName}\" MetricName=\"FailedAttempts\"', 'Average')", "id": "each"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Failure rate, by event type", "region": "${AWS::Region}", "stat": "Average", "metrics": [
              [{"expression": "SEARCH('{Hookhaven,Stack,EventType} Stack=\"${AWS::StackName}\" MetricName=\"FailedAttempts\"', 'Average')", "id": "each"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Receipt to completion (ms)", "region": "${AWS::Region}", "stat": "p50", "metrics": [
              ["Hookhaven", "DeliveryLatency", "Stack", "${AWS::StackName}", {"stat": "p50"}],
              ["Hookhaven", "DeliveryLatency", "Stack", "${AWS::StackName}", {"stat": "p90"}],
              ["Hookhaven", "DeliveryLatency", "Stack", "${AWS::StackName}", {"stat": "p99"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Queues", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Queue.QueueName}", {"label": "Waiting"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${SendingQueue.QueueName}", {"label": "Waiting to be sent"}],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetterQueue.QueueName}", {"label": "Dead letters"}]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Oldest unfinished work (s)", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["Hookhaven", "OldestOverdueSeconds", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "OldestHeldSeconds", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "OldestFailingSeconds", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Needs attention", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["Hookhaven", "DestinationsPaused", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "SilentRules", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "MissingFields", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "RefusedWaiting", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "FailingReconciliations", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "MissingSubscriptions", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "MalformedOutboxItems", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "NewerFormat", "Stack", "${AWS::StackName}"],
              ["Hookhaven", "JobFailures", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Errors and throttles", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              ["AWS/ApiGateway", "4xx", "ApiId", "${HttpApi}"],
              ["AWS/ApiGateway", "5xx", "ApiId", "${HttpApi}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Intake}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Processor}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Sweeper}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Api}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${Intake}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${Processor}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Verified with an old secret, by source", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
              [{"expression": "SEARCH('{Hookhaven,Stack,Source} Stack=\"${AWS::StackName}\" MetricName=\"OldSecretMatches\"', 'Sum')", "id": "each"}]]}},
          {"type": "log", "width": 24, "height": 6, "properties": {
            "title": "Latest warnings and errors", "region": "${AWS::Region}", "view": "table",
            "query": "SOURCE '${Logs}' | filter level in ['warn', 'error'] | fields @timestamp, stage, source, event_id, destination, detail | sort @timestamp desc | limit 50"}}
        ]}

  StoryQuery:
    Type: AWS::Logs::QueryDefinition
    Condition: HasSavedQueries
    Properties:
      Name: !Sub ${AWS::StackName}/story
      LogGroupNames: [!Ref Logs]
      QueryString: |
        fields @timestamp, stage, source, destination, webhook_id, detail
        | filter webhook_id = "PASTE THE WEBHOOK-ID" or event_id = "OR THE EVENT ID"
        | sort @timestamp asc

  RefusedQuery:
    Type: AWS::Logs::QueryDefinition
    Condition: HasSavedQueries
    Properties:
      Name: !Sub ${AWS::StackName}/refused
      LogGroupNames: [!Ref Logs]
      QueryString: |
        filter stage = "refused"
        | stats count(*) as requests, latest(@timestamp) as last_seen by source, detail
        | sort requests desc

  FailuresQuery:
    Type: AWS::Logs::QueryDefinition
    Condition: HasSavedQueries
    Properties:
      Name: !Sub ${AWS::StackName}/failures
      LogGroupNames: [!Ref Logs]
      QueryString: |
        filter stage in ["failed", "dead"]
        | stats count(*) as attempts, latest(event_id) as example by destination, stage, detail
        | sort attempts desc

  ErrorsQuery:
    Type: AWS::Logs::QueryDefinition
    Condition: HasSavedQueries
    Properties:
      Name: !Sub ${AWS::StackName}/errors
      LogGroupNames: [!Ref Logs]
      QueryString: |
        fields @timestamp, @logStream, @message
        | filter level = "error" or @message like /panicked|Status: (error|timeout)/
        | sort @timestamp desc

  AccessQuery:
    Type: AWS::Logs::QueryDefinition
    Condition: HasSavedQueries
    Properties:
      Name: !Sub ${AWS::StackName}/access
      LogGroupNames: [!Ref AccessLogs]
      QueryString: |
        filter status not like /^2/
        | stats count(*) as requests, latest(@timestamp) as last_seen by route, status, function_status, error, address
        | sort requests desc

Outputs:
  Url:
    Description: The gateway, for HOOKHAVEN_URL. The console is at /console.
    Value: !If [HasDomain, !Sub "https://${DomainName}", !GetAtt HttpApi.ApiEndpoint]
  SourceUrl:
    Description: What to give each vendor, with the source's name for SOURCE.
    Value: !If [HasDomain, !Sub "https://${DomainName}/in/SOURCE", !Sub "${HttpApi.ApiEndpoint}/in/SOURCE"]
  DomainTarget:
    Condition: HasDomain
    Description: Point the domain's CNAME or alias record here.
    Value: !GetAtt Domain.RegionalDomainName
  Table:
    Description: For ExistingTable.
    Value: !If [NewTable, !Ref Table, !Ref ExistingTable]
  Bucket:
    Description: For ExistingBucket.
    Value: !If [NewBucket, !Ref Bucket, !Ref ExistingBucket]
  EncryptionKey:
    Description: For ExistingEncryptionKey.
    Value: !If [NewEncryptionKey, !GetAtt EncryptionKey.Id, !Ref ExistingEncryptionKey]
  OutboxTable:
    Description: Where your application writes messages to send, and for ExistingOutboxTable.
    Value: !If [NewOutbox, !Ref Outbox, !Ref ExistingOutboxTable]
  OutboxStreamArn:
    Condition: HasOutboxStream
    Description: For ExistingOutboxStreamArn.
    Value: !If [NewOutbox, !GetAtt Outbox.StreamArn, !Ref ExistingOutboxStreamArn]
  QueueUrl:
    Description: The queue for inbound events.
    Value: !Ref Queue
  SendingQueueUrl:
    Description: The queue for published messages.
    Value: !Ref SendingQueue
  DeadLetterQueueUrl:
    Description: The dead-letter queue.
    Value: !Ref DeadLetterQueue
  QueueArn:
    Description: Where to move dead letters with `aws sqs start-message-move-task`, as --destination-arn.
    Value: !GetAtt Queue.Arn
  DeadLetterQueueArn:
    Description: That command's --source-arn.
    Value: !GetAtt DeadLetterQueue.Arn
  AlarmTopicArn:
    Description: Subscribe your pager here.
    Value: !Ref AlarmTopic
  Dashboard:
    Condition: HasDashboard
    Description: The CloudWatch dashboard.
    Value: !Ref Dashboard
  LogGroup:
    Description: The logs of all four functions.
    Value: !Ref Logs
  AccessLogGroup:
    Description: One line for each request to the HTTP API.
    Value: !Ref AccessLogs
  ProcessorTimeout:
    Description: What the next `hookhaven deploy` compares the config's timeouts with.
    Value: !Ref ProcessorTimeout
  VisibilityTimeout:
    Description: What the next `hookhaven deploy` compares ProcessorTimeout with.
    Value: !Ref VisibilityTimeout
  DeployedNames:
    Condition: HasDeployedNames
    Description: What the next `hookhaven deploy` compares its config with.
    Value: !Ref DeployedNames
