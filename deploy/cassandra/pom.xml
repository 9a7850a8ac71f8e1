<?xml version="1.0" encoding="UTF-8"?>
<!-- Nothing is built from this file. deploy/local uses it to download Apache
     Cassandra and the jars that it needs at run time. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>fanline</groupId>
  <artifactId>local-cassandra</artifactId>
  <version>1</version>
  <packaging>pom</packaging>

  <dependencies>
    <dependency>
      <groupId>org.apache.cassandra</groupId>
      <artifactId>cassandra-all</artifactId>
      <version>5.0.9</version>
    </dependency>
  </dependencies>
</project>
