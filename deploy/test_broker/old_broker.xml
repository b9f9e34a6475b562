<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>shengci</groupId>
  <artifactId>old-test-broker</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <description>Fetches the Kafka 2.x broker that -Dkafka.version names, with ZooKeeper.</description>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.12</artifactId>
      <version>${kafka.version}</version>
    </dependency>
    <!-- The ZooKeeper client that Kafka 2.2 came with does not connect on Java 14 or later. -->
    <dependency>
      <groupId>org.apache.zookeeper</groupId>
      <artifactId>zookeeper</artifactId>
      <version>3.5.9</version>
    </dependency>
  </dependencies>
</project>
