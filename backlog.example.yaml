# yaml-language-server: $schema=backlog.schema.json
##
## An example config; docs/config.md is the reference. Check yours with `backlog validate`.
## A line that starts with one # is a setting that you can turn on.

## Time between polls: whole minutes on AWS, down to 1s for `backlog serve`.
interval: 1m
## How long data may wait, with the consumer's position unmoved, before that is a stall.
stallAfter: 10m
# timezone: Europe/Paris

## A source is a system where data waits, and how to reach it.
sources:
  main:
    type: kafka
    brokers: ["127.0.0.1:9092"]
    ## What a poll may read in order to count exactly. 0 reads no payloads, and needs no read permission.
    readBudget: 16MiB
    # tls: true
    # sasl:
    #   mechanism: SCRAM-SHA-512
    #   username: backlog
    #   ## A secret is always a reference: env:NAME, file:PATH, ssm:NAME or secretsmanager:ID.
    #   password: ssm:/backlog/kafka-password
    ## Makes a processor, main.<group>, for each matching group that is not declared below.
    discover:
      groups: ".*"
      exclude: "console-consumer-.*"
      # alarm: {age: 30m}
  # clicks:
  #   type: kinesis
  #   stream: clicks
  #   region: eu-west-1
  # landing:
  #   type: s3
  #   bucket: example-landing
  # events:
  #   type: pulsar
  #   url: http://127.0.0.1:8080

## A processor is one consumer of one source.
processors:
  - id: orders
    source: main
    group: orders-service
    ## By default, the topics that the group reads.
    topics: [orders]
    ## In alarm once either figure has been above its threshold for 3 minutes.
    alarm: {age: 5m, records: 100000, for: 3m}
  ## With no source, a processor reports no backlog.
  - id: put-s3
  ## A consumer that keeps its position to itself reports through the API: see `backlog push --help`.
  # - id: jet-job
  #   pushed: true
  #   nodes: [member-1, member-2]
  # - id: click-counter
  #   source: clicks
  #   checkpointTable: click-counter
  # - id: importer
  #   source: landing
  #   prefix: in/
  #   position: drain
  # - id: billing
  #   source: events
  #   topic: persistent://public/default/invoices
  #   subscription: billing

## A connector is a flow. Its backlog is that of its processors together.
connectors:
  - id: kafka-to-s3
    processors: [orders, put-s3]

## Every matching rule applies, in order, and every matching receiver is told. `backlog notify --test` tries them.
# rules:
#   - {match: {name: "payments-.*"}, labels: {team: payments}, alarm: {age: 5m, retention: 80%, for: 3m}}
# notify:
#   - {type: slack, url: "ssm:/backlog/platform-slack"}
#   - {type: pagerduty, routingKey: "ssm:/backlog/payments-pd", match: {labels: {team: payments}}}

## With no access block, `backlog serve` makes one token that may do everything, and a deployed API refuses every caller.
# access:
#   tokens:
#     ## `backlog token ops` makes a token, and the hash to put here.
#     - name: ops
#       sha256: "0000000000000000000000000000000000000000000000000000000000000000"
#   policies:
#     - principals: ["token:ops", "arn:aws:iam::123456789012:role/oncall"]
#       components: ["*"]
#       ## READ lists components, WRITE shows their figures, and MUTE mutes and silences.
#       actions: [READ, WRITE, MUTE]
