// Package dynamo is the store's table on DynamoDB.
//
// The table has the string keys pk and sk, and takes its TTL from the attribute expires.
package dynamo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"sourcebacklog/internal/parallel"
	"sourcebacklog/internal/store"
)

const (
	maxBatchGet   = 100
	maxBatchWrite = 25
	// maxEmptyTries is how many batch calls in a row may process nothing.
	maxEmptyTries = 8
)

// Client is the part of the DynamoDB API that the table uses.
type Client interface {
	dynamodb.QueryAPIClient
	BatchGetItem(context.Context, *dynamodb.BatchGetItemInput, ...func(*dynamodb.Options)) (*dynamodb.BatchGetItemOutput, error)
	BatchWriteItem(context.Context, *dynamodb.BatchWriteItemInput, ...func(*dynamodb.Options)) (*dynamodb.BatchWriteItemOutput, error)
	PutItem(context.Context, *dynamodb.PutItemInput, ...func(*dynamodb.Options)) (*dynamodb.PutItemOutput, error)
}

// Table implements store.Table.
type Table struct {
	client Client
	name   string
	// MaxRequests bounds the requests that one call has under way.
	MaxRequests int
	// Jitter chooses the pause before a retry, up to a limit.
	Jitter func(limit time.Duration) time.Duration
}

// New returns the table of that name.
func New(client Client, name string) *Table { return &Table{client, name, 16, rand.N[time.Duration]} }

// Concurrency implements store.Table.
func (t *Table) Concurrency() int { return t.MaxRequests }

// Get implements store.Table.
func (t *Table) Get(ctx context.Context, keys []store.Key) ([]store.Item, error) {
	requests := make([]attributes, len(keys))
	for i, key := range keys {
		requests[i] = encodeKey(key)
	}
	var mu sync.Mutex
	var items []store.Item
	err := inBatches(ctx, t, requests, maxBatchGet, func(ctx context.Context, batch []attributes) ([]attributes, error) {
		out, err := t.client.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{
			RequestItems: map[string]types.KeysAndAttributes{t.name: {Keys: batch, ConsistentRead: new(true)}},
		})
		if err != nil {
			return nil, err
		}
		mu.Lock()
		defer mu.Unlock()
		items = appendItems(items, out.Responses[t.name])
		return out.UnprocessedKeys[t.name].Keys, nil
	})
	return items, err
}

// Query implements store.Table.
func (t *Table) Query(ctx context.Context, pk, from, to string) ([]store.Item, error) {
	if from > to {
		return nil, nil // DynamoDB refuses such a range
	}
	pages := dynamodb.NewQueryPaginator(t.client, &dynamodb.QueryInput{
		TableName:                 &t.name,
		ConsistentRead:            new(true),
		KeyConditionExpression:    new("pk = :pk AND sk BETWEEN :from AND :to"),
		ExpressionAttributeValues: attributes{":pk": text(pk), ":from": text(from), ":to": text(to)},
	})
	var items []store.Item
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		items = appendItems(items, page.Items)
	}
	return items, nil
}

// Swap implements store.Table.
func (t *Table) Swap(ctx context.Context, swaps []store.Swap) []error {
	return parallel.Map(swaps, t.MaxRequests, func(swap store.Swap) error { return t.swap(ctx, swap) })
}

func (t *Table) swap(ctx context.Context, swap store.Swap) error {
	// The new version passes too: the SDK repeats a write whose answer was lost.
	condition, values := "attribute_not_exists(pk) OR v = :new", attributes{":new": number(swap.Version)}
	if swap.Old != 0 {
		condition, values[":old"] = "v = :old OR v = :new", number(swap.Old)
	}
	_, err := t.client.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: &t.name, Item: encodeItem(swap.Item), ConditionExpression: &condition, ExpressionAttributeValues: values,
	})
	if _, failed := errors.AsType[*types.ConditionalCheckFailedException](err); failed {
		return store.ErrConflict
	}
	return err
}

// Put implements store.Table.
func (t *Table) Put(ctx context.Context, items []store.Item) error {
	requests := make([]types.WriteRequest, len(items))
	for i, item := range items {
		requests[i].PutRequest = &types.PutRequest{Item: encodeItem(item)}
	}
	return inBatches(ctx, t, requests, maxBatchWrite, t.write)
}

// Delete implements store.Table.
func (t *Table) Delete(ctx context.Context, keys []store.Key) error {
	requests := make([]types.WriteRequest, len(keys))
	for i, key := range keys {
		requests[i].DeleteRequest = &types.DeleteRequest{Key: encodeKey(key)}
	}
	return inBatches(ctx, t, requests, maxBatchWrite, t.write)
}

func (t *Table) write(ctx context.Context, batch []types.WriteRequest) ([]types.WriteRequest, error) {
	out, err := t.client.BatchWriteItem(ctx, &dynamodb.BatchWriteItemInput{RequestItems: map[string][]types.WriteRequest{t.name: batch}})
	if err != nil {
		return nil, err
	}
	return out.UnprocessedItems[t.name], nil
}

// inBatches sends requests a batch at a time, and sends again, after a pause, those that a call returns unprocessed.
func inBatches[R any](ctx context.Context, t *Table, requests []R, size int, send func(context.Context, []R) (unprocessed []R, err error)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(t.MaxRequests)
	for batch := range slices.Chunk(requests, size) {
		group.Go(func() error {
			for emptyTries := 0; emptyTries < maxEmptyTries; emptyTries++ {
				left, err := send(ctx, batch)
				if err != nil || len(left) == 0 {
					return err
				}
				if len(left) < len(batch) {
					emptyTries = 0
				}
				batch = left
				select {
				case <-time.After(t.Jitter(20 * time.Millisecond << emptyTries)):
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			return fmt.Errorf("DynamoDB left %d items unprocessed %d times in a row: the table is being throttled", len(batch), maxEmptyTries)
		})
	}
	return group.Wait()
}
