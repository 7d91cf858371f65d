<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.nodepools</groupId>
    <artifactId>nodepools-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
    <relativePath>../../pom.xml</relativePath>
  </parent>

  <artifactId>examples</artifactId>
  <name>Nodepools examples</name>
  <description>Runnable examples and the benchmark. Not published.</description>

  <dependencies>
    <dependency>
      <groupId>io.nodepools</groupId>
      <artifactId>sdk-virtual</artifactId>
    </dependency>
    <dependency>
      <groupId>io.nodepools</groupId>
      <artifactId>sdk-aws</artifactId>
    </dependency>
    <dependency>
      <groupId>io.nodepools</groupId>
      <artifactId>sdk-custom</artifactId>
    </dependency>
    <dependency>
      <groupId>io.nodepools</groupId>
      <artifactId>sdk-testkit</artifactId>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <scope>runtime</scope>
    </dependency>
  </dependencies>

  <properties>
    <maven.install.skip>true</maven.install.skip>
    <maven.deploy.skip>true</maven.deploy.skip>
    <!-- Set from the command line: -Dkubeconfig=FILE, -Dlocal, -Dsuites=a,b -->
    <kubeconfig/>
    <local>false</local>
    <suites>all</suites>
  </properties>

  <profiles>
    <profile>
      <id>demo</id>
      <build>
        <plugins>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <executions>
              <execution>
                <id>demo</id>
                <phase>process-classes</phase>
                <goals>
                  <goal>exec</goal>
                </goals>
                <configuration>
                  <executable>${java.home}/bin/java</executable>
                  <workingDirectory>${session.executionRootDirectory}</workingDirectory>
                  <arguments>
                    <argument>-Dnodepools.tools=${nodepools.tools}</argument>
                    <argument>-classpath</argument>
                    <classpath/>
                    <argument>io.nodepools.examples.Demo</argument>
                    <argument>--kubeconfig=${kubeconfig}</argument>
                    <argument>--local=${local}</argument>
                  </arguments>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <profile>
      <id>benchmark</id>
      <build>
        <plugins>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <executions>
              <execution>
                <id>benchmark</id>
                <phase>process-classes</phase>
                <goals>
                  <goal>exec</goal>
                </goals>
                <configuration>
                  <executable>${java.home}/bin/java</executable>
                  <workingDirectory>${session.executionRootDirectory}</workingDirectory>
                  <arguments>
                    <argument>-Dnodepools.tools=${nodepools.tools}</argument>
                    <argument>-classpath</argument>
                    <classpath/>
                    <argument>io.nodepools.benchmark.Benchmark</argument>
                    <argument>${suites}</argument>
                  </arguments>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
