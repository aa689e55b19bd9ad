import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * Has Kafka's own consumer take one record for each of three groups, commit, and leave. The arguments are the broker's
 * address and a topic. The groups are TOPIC-classic and TOPIC-consumer, by their protocols, and TOPIC-assign, which never joins.
 */
public class ConsumeOnce {
    public static void main(String[] args) {
        for (String kind : List.of("classic", "consumer", "assign")) {
            Map<String, Object> config = Map.of(
                "bootstrap.servers", args[0], "group.id", args[1] + "-" + kind, "auto.offset.reset", "earliest",
                "group.protocol", kind.equals("consumer") ? "consumer" : "classic", "enable.auto.commit", false, "max.poll.records", 1);
            try (var consumer = new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
                if (kind.equals("assign")) {
                    consumer.assign(List.of(new TopicPartition(args[1], 0)));
                } else {
                    consumer.subscribe(List.of(args[1]));
                }
                while (consumer.poll(Duration.ofMillis(100)).isEmpty()) {}
                consumer.commitSync();
            }
        }
    }
}
